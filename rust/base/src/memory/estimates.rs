//! What a body will take once it is decoded, for work that is not measured as it runs.

/// About how many bytes `json` takes once it is decoded into a tree, in Rust or in Python.
pub fn tree_size(json: &[u8]) -> usize {
    /// A value, with the spare capacity of the list or map that it is in.
    const VALUE: usize = 128;
    // A value follows each of these marks. Those within strings only make the estimate safer, and
    // prose has too few to matter.
    json.len() + VALUE * json.iter().filter(|byte| matches!(byte, b',' | b'[' | b':')).count()
}

/// About how many bytes it takes to work through a body of JSON lines, and to answer each.
pub fn lines_size(body: &[u8]) -> usize {
    /// Half of an item of `_bulk`, with its result as a record and as JSON.
    const LINE: usize = 320;
    let (mut count, mut longest) = (0, &body[..0]);
    for line in body.split(|&byte| byte == b'\n') {
        count += 1;
        longest = if line.len() > longest.len() { line } else { longest };
    }
    LINE * count + tree_size(longest)
}
