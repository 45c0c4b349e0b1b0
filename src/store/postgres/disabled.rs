//! Stands in for the PostgreSQL engine in a build without it. Every URL is refused, so the rest never runs.

use std::convert::Infallible;
use std::fmt;

use super::driver::Engine;
use crate::model::{Error, Result};

#[derive(Clone)]
pub struct Server(Infallible);

impl Server {
    pub fn parse(_url: &str, _variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        Err(Error::missing_feature("postgres"))
    }

    pub fn url(&self) -> &str {
        match self.0 {}
    }

    pub fn create_store(&self) -> Result<bool> {
        match self.0 {}
    }

    pub fn engine(&self) -> Box<dyn Engine> {
        match self.0 {}
    }
}

impl fmt::Display for Server {
    fn fmt(&self, _: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {}
    }
}
