//! Splitting a translated formula into a bounded number of conjunctions that cover it.
//!
//! The disjunction with the fewest feasible alternatives is split first, and one that is left when
//! the limit is reached is dropped.

use std::collections::VecDeque;

use pihorn_clauses::{Budget, IdVec, Stop};

use super::translate::{Node, NodeId};
use crate::{Constraint, Domain, Form, Polyhedron, Space, Test};

/// The rounds of splitting allowed for each case. A round that only follows forced alternatives
/// makes no new case, so the limit on cases does not bound them.
const ROUNDS_PER_CASE: usize = 8;

type Nodes = IdVec<NodeId, Node>;

#[derive(Clone)]
struct Case {
    constraints: Vec<Constraint>,
    /// The disjunctions that are not yet split.
    open: Vec<NodeId>,
    assumed: IdVec<NodeId, bool>,
}

impl Case {
    fn assume(&mut self, nodes: &Nodes, mut pending: Vec<NodeId>) {
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut self.assumed[node], true) {
                match &nodes[node] {
                    Node::Holds(constraint) => self.constraints.push(constraint.clone()),
                    Node::All(parts) => pending.extend(parts),
                    Node::Any(_) => self.open.push(node),
                }
            }
        }
    }

    /// Closes the disjunctions that `known` satisfies, and returns the others, each with the
    /// alternatives that may be feasible.
    fn choices(&mut self, nodes: &Nodes, known: &Polyhedron) -> Vec<(NodeId, Vec<NodeId>)> {
        let holds = |node: &NodeId| {
            self.assumed[*node] || matches!(&nodes[*node], Node::Holds(c) if known.entails(c))
        };
        let fails = |node: &NodeId| matches!(&nodes[*node], Node::Holds(c) if refutes(known, c));
        let is_feasible = |node: &NodeId| match &nodes[*node] {
            Node::All(parts) => !parts.iter().any(fails),
            _ => !fails(node),
        };
        let choice = |node: NodeId| match &nodes[node] {
            Node::Any(parts) if !parts.iter().any(holds) => {
                Some((node, parts.iter().copied().filter(is_feasible).collect()))
            }
            _ => None,
        };
        self.open.drain(..).filter_map(choice).collect()
    }
}

fn refutes(known: &Polyhedron, Constraint { form, test }: &Constraint) -> bool {
    let is_positive =
        |form: &Form| known.lower_bound(form).is_some_and(|bound| bound > num_traits::zero());
    is_positive(&-form) || (*test == Test::Zero && is_positive(form))
}

/// At most `limit` conjunctions, or one, that together have every solution of all `roots`.
pub(super) fn split(
    nodes: &Nodes,
    roots: Vec<NodeId>,
    space: &Space,
    limit: usize,
    budget: &Budget,
) -> Result<Vec<Vec<Constraint>>, Stop> {
    let constraints = Vec::with_capacity(nodes.len());
    let mut first = Case { constraints, open: Vec::new(), assumed: nodes.map(|_| false) };
    first.assume(nodes, roots);
    let (mut pending, mut done) = (VecDeque::from([first]), Vec::new());
    let mut rounds = ROUNDS_PER_CASE.saturating_mul(limit);
    while let Some(mut case) = pending.pop_front() {
        if case.open.is_empty() || rounds == 0 {
            done.push(case.constraints);
            continue;
        }
        budget.check()?;
        rounds -= 1;
        let known = Polyhedron::new(space, case.constraints.clone());
        if known.is_bottom() {
            continue;
        }
        let mut choices = case.choices(nodes, &known);
        // Disequalities come after other choices of their size, since they say the least.
        let is_atom = |node: &NodeId| matches!(nodes[*node], Node::Holds(_));
        choices.sort_by_key(|(_, parts)| (parts.len(), parts.iter().all(is_atom)));
        let forced = choices.iter().take_while(|(_, parts)| parts.len() == 1).count();
        case.open.extend(choices.iter().skip(forced.max(1)).map(|(node, _)| *node));
        match choices.first() {
            Some(_) if forced > 0 => {
                case.assume(nodes, choices[..forced].iter().map(|(_, parts)| parts[0]).collect());
                pending.push_front(case);
            }
            Some((_, parts)) if done.len() + pending.len() + parts.len() <= limit => {
                for &part in parts {
                    let mut narrower = case.clone();
                    narrower.assume(nodes, vec![part]);
                    pending.push_back(narrower);
                }
            }
            _ => done.push(case.constraints),
        }
    }
    Ok(done)
}
