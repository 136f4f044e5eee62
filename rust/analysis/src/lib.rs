//! Character filters, tokenizers and token filters.
