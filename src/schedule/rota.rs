//! Whose turn is next, and how long it lasts.
//!
//! The turn goes to the engine that has had the least time for its share. A turn is as long as all
//! of that engine's earlier ones together, so an easy question soon reaches the engine that can
//! answer it, and a hard one pays for few switches.

use std::time::Duration;

/// The first turn of the engine with the largest share. A longer one lets the first entrant
/// answer more questions before any other is started, and delays those that it cannot answer.
const FIRST_TURN: Duration = Duration::from_millis(6);
/// A turn that is shorter would go mostly to starting the engine.
const SHORTEST_TURN: Duration = Duration::from_millis(2);

/// How many times more time than all others together an engine gets to finish its answer. They go
/// on a little, since finishing may prove harder than finding another answer.
const FAVOUR: u32 = 3;

/// The time that each engine has been given. Engines are known by their position.
#[derive(Clone, Debug)]
pub struct Rota {
    shares: Vec<u32>,
    given: Vec<Duration>,
}

impl Rota {
    /// A rota for engines with these shares.
    pub fn new(shares: impl IntoIterator<Item = u32>) -> Rota {
        let shares: Vec<u32> = shares.into_iter().map(|share| share.max(1)).collect();
        Rota { given: vec![Duration::ZERO; shares.len()], shares }
    }

    /// Which of `candidates` is next, the first among equals, and for how long.
    pub fn next(&self, candidates: impl IntoIterator<Item = usize>) -> Option<(usize, Duration)> {
        let engine = candidates.into_iter().min_by_key(|&at| self.given[at] / self.shares[at])?;
        let first_turn = FIRST_TURN * self.shares[engine] / *self.shares.iter().max()?;
        Some((engine, self.given[engine].max(first_turn).max(SHORTEST_TURN)))
    }

    /// Gives `engine` most of the time from now on.
    pub fn favour(&mut self, engine: usize) {
        self.shares[engine] = self.shares.iter().sum::<u32>().saturating_mul(FAVOUR);
    }

    /// Notes that `engine` has had `time`.
    pub fn charge(&mut self, engine: usize, time: Duration) {
        self.given[engine] += time;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn engines_start_in_order_and_share_time_in_proportion() {
        let mut rota = Rota::new([1, 6, 3]);
        let mut order = Vec::new();
        for _ in 0..3000 {
            let (engine, turn) = rota.next(0..3).unwrap();
            rota.charge(engine, turn.min(Duration::from_millis(100)));
            order.push(engine);
        }
        assert_eq!(order[..3], [0, 1, 2]);
        let ratio = |engine: usize| rota.given[engine].div_duration_f64(rota.given[0]).round();
        assert_eq!([ratio(1), ratio(2)], [6.0, 3.0]);
    }
}
