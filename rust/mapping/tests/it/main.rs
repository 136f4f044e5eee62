mod definitions;
mod documents;
mod sources;
