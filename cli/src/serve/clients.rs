//! The library's clients for the operator's models, within the operator's ceilings.

use std::sync::Arc;

use structured_core::Client;

use super::ceilings::Ceilings;
use super::model::PublicModel;

pub(super) struct Clients {
    /// Fails over through all the models.
    chain: Client,
    /// One for each model, with its name.
    single: Vec<(String, Client)>,
}

impl Clients {
    pub fn new(models: Vec<PublicModel>, ceilings: &Ceilings) -> Self {
        let client = |models: &[Arc<PublicModel>]| {
            Client::new(models.iter().cloned())
                .max_output_tokens(ceilings.max_output_tokens)
                .max_total_tokens(ceilings.max_total_tokens)
                .timeout(ceilings.deadline())
                // Providers count tokens only at a reply's end, and both the client and the ceiling need the count.
                .early_abort(false)
        };
        let models = Vec::from_iter(models.into_iter().map(Arc::new));
        Self { chain: client(&models), single: models.chunks(1).map(|one| (one[0].name(), client(one))).collect() }
    }

    /// The client for the model of this name, or for all of them.
    pub fn get(&self, name: Option<&str>) -> Option<&Client> {
        let Some(name) = name else { return Some(&self.chain) };
        self.single.iter().find(|(known, _)| known == name).map(|(_, client)| client)
    }

    pub fn names(&self) -> Vec<&str> {
        self.single.iter().map(|(name, _)| name.as_str()).collect()
    }
}
