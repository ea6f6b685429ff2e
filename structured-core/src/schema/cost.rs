use super::Graph;
use crate::work;

/// What a contract has cost, and may cost.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    /// The steps that compiling it, or writing it out in any one form, may take.
    pub budget: usize,
    /// False if its nodes have multiplied so far that writing them out need not even be tried.
    pub is_writable: bool,
    /// The memory that it holds, apart from its wire forms.
    pub bytes: usize,
}

impl Cost {
    pub const OVER_BUDGET: &str = "the schema is too large once its unions, `allOf`s and references are multiplied out";

    /// The cost of a derived type, whose size is in the hands of the program's author.
    pub fn of_type(graph: &Graph) -> Self {
        let nodes = graph.nodes.reachable(graph.root).into_iter();
        let size = nodes.map(|id| graph.kind(id).weight() + graph.notes(id).weight()).sum();
        Self { budget: Self::budget(size), is_writable: true, bytes: size * work::BYTES_PER_STEP }
    }

    /// Runs a job that writes out the schemas that have these `costs`, within their budgets together.
    pub fn write<T>(costs: impl IntoIterator<Item = Self>, job: impl FnOnce() -> T) -> Result<T, String> {
        let budget: Option<usize> = costs.into_iter().map(|cost| cost.is_writable.then_some(cost.budget)).sum();
        budget.and_then(|budget| work::within(budget.max(work::BASE), job)).ok_or_else(|| Self::OVER_BUDGET.into())
    }

    /// Linear in the `size` of what the author wrote, in steps.
    pub fn budget(size: usize) -> usize {
        work::BASE + 2 * size
    }
}
