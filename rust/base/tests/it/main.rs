mod cancel;
mod dates;
mod settings;
mod units;
