use crate::issue::Defect;

/// How large and how deep a text may be. Past either, it is refused at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most bytes: 16 MiB by default, and never over 1 GiB.
    pub max_bytes: usize,
    /// The deepest nesting: 128 by default, and never over 512, since serde builds values by recursion.
    pub max_depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_bytes: 16 << 20, max_depth: 128 }
    }
}

impl Limits {
    #[inline]
    pub(crate) fn depth(self) -> usize {
        self.max_depth.min(512)
    }

    #[inline]
    pub(crate) fn check_size(self, bytes: usize) -> Result<(), Defect> {
        // The tape holds offsets in 32 bits.
        let max = self.max_bytes.min(1 << 30);
        if bytes <= max {
            Ok(())
        } else {
            Err(Defect::syntax("too_large", format!("the text is over {max} bytes long"), None))
        }
    }
}
