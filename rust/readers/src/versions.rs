//! Telling a column of versions or section numbers, where 1.10 is not 1.1, from one of quantities.

/// The limit on minor numbers. The fractions of prices soon pass it, and versions seldom do.
const MINORS: u32 = 40;
const MAJORS: usize = 3000;

#[derive(Clone, Default)]
pub struct Versions {
    /// For each major number, a bit for each minor number that follows it in some cell.
    minors: Vec<u64>,
    ruled_out: bool,
}

impl Versions {
    /// Notes a `cell` that is a number, but not a plain whole one.
    pub fn add(&mut self, cell: &str) {
        if self.ruled_out {
            return;
        }
        match parts(cell) {
            Some((major, minor)) => {
                self.minors.resize(self.minors.len().max(major + 1), 0);
                self.minors[major] |= 1 << minor;
            }
            None => self.ruled_out = true,
        }
    }

    /// Whether all cells could be versions, and two of them would become one number.
    pub fn collide(&self) -> bool {
        let has_both = |minors: u64, minor: u32| minors >> minor & minors >> (10 * minor) & 1 == 1;
        !self.ruled_out
            && self.minors.iter().any(|&minors| (1..MINORS / 10).any(|n| has_both(minors, n)))
    }
}

fn parts(cell: &str) -> Option<(usize, u32)> {
    let (major, minor) = cell.split_once('.')?;
    let is_padded = minor.len() > 1 && minor.starts_with('0');
    let parts = (major.parse().ok()?, minor.parse().ok()?);
    (parts.0 < MAJORS && parts.1 < MINORS && !is_padded).then_some(parts)
}
