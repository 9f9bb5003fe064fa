//! The points that a summariser made, sorted into those that may be delivered and those that may not.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use taskflow_connectors::models::extractive::Extract;
use taskflow_connectors::models::{Fault, ModelError, Review};
use taskflow_core::Point;
use taskflow_preflight::citations::{Evidence, Problem};

use super::Material;
use super::shown::Shown;

#[derive(Debug, Default)]
pub(super) struct Draft {
    pub points: Vec<Point>,
    pub dropped: Vec<DroppedPoint>,
    /// The `sourceUrl` of each item that ranked too low to fit the model's context.
    pub left_out: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(super) struct DroppedPoint {
    text: String,
    pub problems: Vec<String>,
}

#[derive(Default, Deserialize)]
struct Answer {
    points: Vec<Claim>,
}

#[derive(Deserialize)]
struct Claim {
    text: String,
    sources: Vec<String>,
}

impl Draft {
    pub fn extracted(material: &Material) -> Result<Self, ModelError> {
        let extracts = material.ranking.extracts(material.most_points);
        if extracts.is_empty() {
            return Err(Fault::Unusable.because("no item has a `title` or `content` to quote"));
        }
        let quote = |extract: Extract| material.evidence.quote(extract.text, &extract.items);
        Ok(Self { points: extracts.into_iter().map(quote).collect(), ..Self::default() })
    }

    /// Checks each point of a model's answer against the items that it cites, which must be among those `shown`.
    pub fn review(answer: Value, material: &Material, shown: &Shown) -> Review<Self> {
        let Answer { points: claims } = serde_json::from_value(answer).unwrap_or_default();
        let (mut draft, mut problems) = (Self::default(), Vec::new());
        for (number, claim) in (1..).zip(claims) {
            if draft.points.len() == material.most_points {
                break;
            }
            match claim.ground(material.evidence, shown) {
                Ok(point) if draft.points.iter().any(|earlier| earlier.text == point.text) => {}
                Ok(point) => draft.points.push(point),
                Err(faults) => {
                    let faults: Vec<_> = faults.iter().map(Problem::to_string).collect();
                    problems.push(format!("point {number}: {}", faults.join(", and ")));
                    draft.dropped.push(DroppedPoint { text: claim.text, problems: faults });
                }
            }
        }
        let unread = material.ranking.order().skip(shown.count());
        draft.left_out = unread.map(|index| material.evidence.items()[index].source_url.clone()).collect();
        let worth = draft.points.len();
        Review { usable: (worth > 0).then_some((draft, worth)), problems }
    }
}

impl Claim {
    fn ground(&self, evidence: &Evidence, shown: &Shown) -> Result<Point, Vec<Problem>> {
        let cited = shown.cited(&self.sources).map_err(|problem| vec![problem])?;
        let point = evidence.ground(&self.text, &cited)?;
        let drawn_on = shown.drawn_on(&point.text, &cited).map_err(|problem| vec![problem])?;
        // An item that shares few words with the point may still be the source of its figure.
        Ok(evidence.ground(&self.text, &drawn_on).unwrap_or(point))
    }
}
