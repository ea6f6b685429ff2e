use super::Provider;

/// One provider, or a list of them to fail over through, in order.
///
/// A call moves to the next provider when one is down, out of credit or out of attempts.
pub trait Chain: Sync {
    /// The providers, first choice first.
    fn providers(&self) -> Vec<&dyn Provider>;
}

impl<P: Provider> Chain for P {
    fn providers(&self) -> Vec<&dyn Provider> {
        vec![self]
    }
}

impl Chain for dyn Provider + '_ {
    fn providers(&self) -> Vec<&dyn Provider> {
        vec![self]
    }
}

impl<P: Provider> Chain for [P] {
    fn providers(&self) -> Vec<&dyn Provider> {
        self.iter().map(|provider| provider as &dyn Provider).collect()
    }
}

impl<P: Provider, const N: usize> Chain for [P; N] {
    fn providers(&self) -> Vec<&dyn Provider> {
        self.as_slice().providers()
    }
}

impl<P: Provider> Chain for Vec<P> {
    fn providers(&self) -> Vec<&dyn Provider> {
        self.as_slice().providers()
    }
}
