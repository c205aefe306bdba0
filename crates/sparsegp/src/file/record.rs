//! The body of a model file. See [`sparsegp_core::record`] for the rules of stored types.

use serde::{Deserialize, Serialize};
use sparsegp_core::record::ensure_intact;
use sparsegp_core::{Result, Run, enum_record};
use sparsegp_exact::ExactRecord;
use sparsegp_latent::{LatentRecord, NutsRecord};
use sparsegp_lowrank::LowRankRecord;
use sparsegp_model::Labels;
use sparsegp_structured::{StateSpaceRecord, StructuredRecord};
use sparsegp_table::{ColumnKind, DateOrder, NumberFormat};
use sparsegp_vecchia::VecchiaRecord;

use crate::model::Fitted;
use crate::tabular::{Column, Schema};
use crate::{FittedPart, Method, Model, Transform, Transforms};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileRecord {
    pub columns: SchemaRecord,
    pub model: ModelRecord,
}

enum_record! {
    KindRecord for ColumnKind { Number = "number", Date = "date", Instant = "instant", Boolean = "boolean", Text = "text", }
}

enum_record! {
    NumberFormatRecord for NumberFormat {
        DecimalPoint = "decimal-point",
        DecimalComma = "decimal-comma",
        CommaThousands = "comma-thousands",
        PointThousands = "point-thousands",
    }
}

enum_record! {
    DateOrderRecord for DateOrder { DayFirst = "day-first", MonthFirst = "month-first", }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ColumnRecord {
    name: String,
    kind: KindRecord,
    position: usize,
    range: Option<(f64, f64)>,
    /// A list of names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    labels: Option<Labels>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    levels: Option<Vec<String>>,
    /// This and the formats may be in a file of format 1, since 0.1.0 skips them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_integer: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    number_format: Option<NumberFormatRecord>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    date_order: Option<DateOrderRecord>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SchemaRecord {
    inputs: Vec<ColumnRecord>,
    targets: Vec<ColumnRecord>,
    noise: Option<ColumnRecord>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    exposure: Option<ColumnRecord>,
}

impl From<Schema> for SchemaRecord {
    fn from(Schema { inputs, targets, noise, exposure }: Schema) -> Self {
        let store = |Column { name, kind, position, range, labels, levels, is_integer, number_format, date_order }| {
            ColumnRecord {
                name,
                kind: kind.into(),
                position,
                range,
                labels,
                levels,
                is_integer,
                number_format: number_format.map(Into::into),
                date_order: date_order.map(Into::into),
            }
        };
        let [inputs, targets] = [inputs, targets].map(|columns| columns.into_iter().map(store).collect());
        Self { inputs, targets, noise: noise.map(store), exposure: exposure.map(store) }
    }
}

impl From<SchemaRecord> for Schema {
    fn from(SchemaRecord { inputs, targets, noise, exposure }: SchemaRecord) -> Self {
        let open =
            |ColumnRecord { name, kind, position, range, labels, levels, is_integer, number_format, date_order }| {
                Column {
                    name,
                    kind: kind.into(),
                    position,
                    range,
                    labels,
                    levels,
                    is_integer,
                    number_format: number_format.map(Into::into),
                    date_order: date_order.map(Into::into),
                }
            };
        let [inputs, targets] = [inputs, targets].map(|columns| columns.into_iter().map(open).collect());
        Self { inputs, targets, noise: noise.map(open), exposure: exposure.map(open) }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum FittedRecord {
    Exact(ExactRecord),
    Structured(StructuredRecord),
    StateSpace(StateSpaceRecord),
    LowRank(LowRankRecord),
    Vecchia(VecchiaRecord),
    Latent(LatentRecord),
    Nuts(NutsRecord),
    Parts(Vec<PartRecord>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PartRecord {
    model: Box<ModelRecord>,
    /// Each transform as `--transform` spells it.
    inputs: Vec<String>,
    targets: Vec<String>,
    log_jacobian: f64,
}

impl PartRecord {
    fn new(FittedPart { model, transforms, log_jacobian }: &FittedPart) -> Result<Self> {
        let [inputs, targets] =
            [&transforms.inputs, &transforms.targets].map(|it| it.iter().map(Transform::to_string).collect());
        Ok(Self { model: Box::new(ModelRecord::new(model)?), inputs, targets, log_jacobian: *log_jacobian })
    }

    fn open(self, run: &Run) -> Result<FittedPart> {
        ensure_intact(!matches!(self.model.fitted, FittedRecord::Parts(_)), "parts")?;
        let [inputs, targets] =
            [self.inputs, self.targets].map(|it| it.iter().map(|text| text.parse()).collect::<Result<_>>());
        let (model, transforms) = (self.model.open(run)?, Transforms { inputs: inputs?, targets: targets? });
        let has_columns = (transforms.inputs.len(), transforms.targets.len()) == (model.inputs(), model.targets());
        ensure_intact(has_columns && model.prior().likelihood.is_gaussian(), "transforms")?;
        Ok(FittedPart { model, transforms, log_jacobian: self.log_jacobian })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelRecord {
    /// Its name.
    method: Method,
    fitted: FittedRecord,
}

impl ModelRecord {
    pub fn new(model: &Model) -> Result<Self> {
        let fitted = match &model.fitted {
            Fitted::Exact(gp) => FittedRecord::Exact(ExactRecord::new(gp)?),
            Fitted::Structured(gp) => FittedRecord::Structured(StructuredRecord::new(gp)?),
            Fitted::StateSpace(gp) => FittedRecord::StateSpace(StateSpaceRecord::new(gp)?),
            Fitted::LowRank(gp) => FittedRecord::LowRank(LowRankRecord::new(gp)?),
            Fitted::Vecchia(gp) => FittedRecord::Vecchia(VecchiaRecord::new(gp)?),
            Fitted::Latent(gp) => FittedRecord::Latent(LatentRecord::new(gp)?),
            Fitted::Nuts(gp) => FittedRecord::Nuts(NutsRecord::new(gp)?),
            Fitted::Transformed(gp) => {
                FittedRecord::Parts(gp.parts.iter().map(PartRecord::new).collect::<Result<_>>()?)
            }
        };
        Ok(Self { method: model.method(), fitted })
    }

    pub fn open(self, run: &Run) -> Result<Model> {
        let fitted = match self.fitted {
            FittedRecord::Exact(record) => record.open(run)?.into(),
            FittedRecord::Structured(record) => record.open(run)?.into(),
            FittedRecord::StateSpace(record) => record.open(run)?.into(),
            FittedRecord::LowRank(record) => record.open(run)?.into(),
            FittedRecord::Vecchia(record) => record.open(run)?.into(),
            FittedRecord::Latent(record) => record.open(run)?.into(),
            FittedRecord::Nuts(record) => record.open(run)?.into(),
            FittedRecord::Parts(records) => {
                let parts = records.into_iter().map(|record| record.open(run)).collect::<Result<Vec<_>>>()?;
                let get_shape = |part: &FittedPart| (part.model.inputs(), part.model.report().rows);
                ensure_intact(
                    !parts.is_empty() && parts.iter().all(|it| get_shape(it) == get_shape(&parts[0])),
                    "parts",
                )?;
                ensure_intact(parts[0].model.method() == self.method, "method")?;
                return Model::from_parts(parts);
            }
        };
        let (model, descriptor) = (Model::new(self.method, fitted), self.method.descriptor());
        let takes_likelihood = descriptor.capabilities.likelihoods.include(&model.prior().likelihood);
        ensure_intact(descriptor.engine == Some(model.engine()) && takes_likelihood, "method")?;
        ensure_intact(model.report().rows <= usize::MAX / 2, "number of rows")?;
        Ok(model)
    }
}

impl Serialize for Model {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ModelRecord::new(self).map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Model {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        ModelRecord::deserialize(deserializer)?.open(&Run::default()).map_err(serde::de::Error::custom)
    }
}
