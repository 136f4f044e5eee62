//! The `NaN` that Python's `json` writes for a missing number, which is not JSON.

use memchr::{memchr, memmem, memrchr};

/// JSON Lines with `null` for each `NaN` outside a string, or `None` if there is no such `NaN`.
pub fn nan_as_null(data: &[u8]) -> Option<Vec<u8>> {
    let (mut out, mut copied, mut scanned) = (Vec::new(), 0, 0);
    for found in memmem::find_iter(data, b"NaN") {
        if found < scanned {
            continue;
        }
        let start = memrchr(b'\n', &data[..found]).map_or(0, |at| at + 1);
        scanned = memchr(b'\n', &data[found..]).map_or(data.len(), |at| found + at);
        let (mut in_string, mut escaped) = (false, false);
        for at in start..scanned {
            if !in_string && at >= copied && data[at..].starts_with(b"NaN") {
                out.extend_from_slice(&data[copied..at]);
                out.extend_from_slice(b"null");
                copied = at + 3;
            }
            in_string ^= data[at] == b'"' && !escaped;
            escaped = !escaped && data[at] == b'\\';
        }
    }
    (copied > 0).then(|| {
        out.extend_from_slice(&data[copied..]);
        out
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_keep_their_letters() {
        let data = b"{\"open\n{\"NaN\": [NaN, \"\\\"NaN\\\\\", NaN]}\n{\"a\":NaN}";
        let expected = b"{\"open\n{\"NaN\": [null, \"\\\"NaN\\\\\", null]}\n{\"a\":null}";
        assert_eq!(nan_as_null(data).unwrap(), expected);
        assert_eq!(nan_as_null(b"{\"a\": \"NaN\"}"), None);
    }
}
