mod cancel;
mod dates;
mod memo;
mod settings;
mod signature;
mod units;
