mod dates;
mod definitions;
mod documents;
mod sources;
