use sparsegp_core::{Error, Param, Result, Role, Scales};

/// A parameter with one value for all inputs, or one for each. The default is one each, started from the data.
///
/// A number or a [`Param`] converts to a shared value, and an array or `Vec` of them to one per input.
#[derive(Clone, Debug, Default)]
pub struct PerInput {
    pub(crate) values: Vec<Param>,
    pub(crate) shared: bool,
}

impl PerInput {
    /// One value for all inputs, started from the data.
    pub fn shared() -> Self {
        Param::default().into()
    }

    /// The index of the parameter that serves `input`.
    pub(crate) fn index(&self, input: usize) -> usize {
        if self.shared { 0 } else { input }
    }

    pub(crate) fn value(&self, input: usize) -> f64 {
        self.values[self.index(input)].value()
    }

    pub(crate) fn len(&self) -> usize {
        self.values.len()
    }

    /// Starts each value at its entry in `starts`, or a shared one at `shared_start`.
    ///
    /// The data say nothing of an input without a start, so it is fixed at `ignored`, which switches it off.
    /// Any other choice would make predictions depend on that input's units. The indicators of a categorical input
    /// learn one value, and a list may give it once for all of them.
    pub(crate) fn resolve(
        &mut self,
        (name, role): (&str, Role),
        scales: &Scales<'_>,
        starts: &[Option<f64>],
        shared_start: f64,
        ignored: f64,
    ) -> Result<()> {
        if self.shared {
            return self.values[0].resolve(name, role, shared_start, shared_start);
        }
        if self.values.is_empty() {
            self.values = vec![Param::default(); starts.len()];
        }
        let distinct = scales.list_distinct_inputs();
        if self.len() == distinct.len() {
            let get_value = |input: usize| self.values[distinct.partition_point(|&first| first <= input) - 1];
            self.values = (0..starts.len()).map(get_value).collect();
        }
        if self.len() != starts.len() {
            return Err(Error::setting(name, format!("has {} values for {} inputs", self.len(), distinct.len())));
        }
        for input in (0..starts.len()).filter(|&input| scales.continues_group(input)) {
            if !self.values[input - 1].is_fixed() {
                self.values[input].tie_to_previous();
            }
        }
        for (param, start) in self.values.iter_mut().zip(starts) {
            if start.is_none() && !param.is_set() {
                *param = Param::fixed(ignored);
            }
            let typical = start.unwrap_or(param.value());
            param.resolve(name, role, typical, typical)?;
        }
        Ok(())
    }
}

impl From<Param> for PerInput {
    fn from(param: Param) -> Self {
        Self { values: vec![param], shared: true }
    }
}

impl From<f64> for PerInput {
    fn from(value: f64) -> Self {
        Param::from(value).into()
    }
}

impl<P: Into<Param>> From<Vec<P>> for PerInput {
    fn from(values: Vec<P>) -> Self {
        Self { values: values.into_iter().map(Into::into).collect(), shared: false }
    }
}

impl<P: Into<Param>, const N: usize> From<[P; N]> for PerInput {
    fn from(values: [P; N]) -> Self {
        Vec::from(values).into()
    }
}
