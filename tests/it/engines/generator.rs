//! Makes queries at random, on the tables `person` and `team`.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

pub(super) struct Generator {
    random: StdRng,
    engine: &'static str,
    /// Whether it also names what a policy hides.
    pries: bool,
    /// The aliases in scope, and whether each has the columns of `person`.
    scope: Vec<(String, bool)>,
}

impl Generator {
    pub(super) fn new(seed: u64, engine: &'static str, pries: bool) -> Self {
        Self { random: StdRng::seed_from_u64(seed), engine, pries, scope: Vec::new() }
    }

    pub(super) fn below(&mut self, bound: usize) -> usize {
        self.random.random_range(0..bound)
    }

    pub(super) fn one_of<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices.choose(&mut self.random).unwrap()
    }

    /// Its columns are a number and a text.
    pub(super) fn query(&mut self) -> String {
        let body = match self.below(8) {
            0 => format!(
                "{} {} {}",
                self.select(2),
                self.one_of(&["union", "union all", "except", "intersect"]),
                self.select(1)
            ),
            1 => format!("with team as ({}) {}", self.select(1), self.select(2)),
            _ => self.select(2),
        };
        format!("{body} order by 1, 2{}", self.one_of(&["", "", " desc", " limit 2"]))
    }

    /// Its columns are named as those of `team` are.
    fn select(&mut self, depth: usize) -> String {
        self.within(depth, |it, from| {
            let (number, text) = (it.number(depth), it.text(depth));
            match it.below(6) {
                0 => format!(
                    "select {}({number}) as id, min({text}) as title {from}",
                    it.one_of(&["count", "max"])
                ),
                1 => format!("select distinct {number} as id, {text} as title {from}"),
                2 => {
                    format!("select rank() over (order by {number}) as id, {text} as title {from}")
                }
                _ => format!("select {number} as id, {text} as title {from}"),
            }
        })
    }

    /// Has `write` make a SELECT around a new FROM and WHERE.
    fn within(&mut self, depth: usize, write: impl FnOnce(&mut Self, String) -> String) -> String {
        let outer = self.scope.len();
        let mut from = format!("from {}", self.relation(depth));
        if self.below(2) == 0 {
            let (join, relation) =
                (self.one_of(&["join", "left join", "right join"]), self.relation(depth));
            from += &format!(" {join} {relation} on {}", self.condition(0));
        }
        if self.below(4) > 0 {
            from += &format!(" where {}", self.condition(depth));
        }
        let select = write(self, from);
        self.scope.truncate(outer);
        select
    }

    fn relation(&mut self, depth: usize) -> String {
        let table = match self.below(20) {
            0 if self.pries => "vault".to_owned(),
            1..4 if depth > 0 => {
                let outer = std::mem::take(&mut self.scope);
                let subquery = format!("({})", self.select(depth - 1));
                self.scope = outer;
                subquery
            }
            4..9 => "team".to_owned(),
            _ => "person".to_owned(),
        };
        let alias = format!("t{}", self.scope.len());
        self.scope.push((alias.clone(), table == "person"));
        format!("{table} {alias}")
    }

    fn column(&mut self, of_person: &[&str], of_team: &str) -> String {
        let index = self.below(self.scope.len());
        let (alias, is_person) = self.scope[index].clone();
        let name = match self.below(40) {
            0 if self.pries => self.one_of(&["salary", "word", "rowid", "salery"]),
            _ if is_person => self.one_of(of_person),
            _ => of_team,
        };
        if self.scope.len() == 1 && self.below(2) == 0 {
            name.to_owned()
        } else {
            format!("{alias}.{name}")
        }
    }

    /// Operators get no brackets, so that their precedence is tried.
    fn number(&mut self, depth: usize) -> String {
        match self.below(if depth == 0 { 4 } else { 12 }) {
            0 => self.one_of(&["0", "1", "2", "3", "-1", "null"]).to_owned(),
            1..4 => self.column(&["id", "team_id"], "id"),
            4..7 => format!(
                "{} {} {}",
                self.number(depth - 1),
                self.one_of(&["+", "-", "*", "&", "|"]),
                self.number(depth - 1)
            ),
            7 => format!("{}({})", self.one_of(&["", "abs", "- "]), self.number(depth - 1)),
            8 => format!("length({})", self.text(depth - 1)),
            9 => format!(
                "case when {} then {} else 0 end",
                self.condition(depth - 1),
                self.number(depth - 1)
            ),
            // Each of these fails for some rows, on some engine.
            10 if self.pries => match self.below(3) {
                0 => format!("abs(-9223372036854775806 - {})", self.number(0)),
                1 => format!("cast({} as decimal)", self.text(0)),
                _ => format!("6 % ({} - 2)", self.number(0)),
            },
            _ => self.within(depth - 1, |_, from| format!("(select count(*) {from})")),
        }
    }

    fn text(&mut self, depth: usize) -> String {
        match self.below(if depth == 0 { 4 } else { 8 }) {
            0 => self
                .one_of(&[
                    "'Ada'", "'north'", "''", "'it''s'", "'a\\\\b'", "'--'", "'\"/*'", "'?'", "'é'",
                ])
                .to_owned(),
            1..4 => self.column(&["name", "email", "phone", "owner"], "title"),
            4 => format!("{}({})", self.one_of(&["upper", "trim"]), self.text(depth - 1)),
            5 => format!("substr({}, 2, 3)", self.text(depth - 1)),
            6 if self.engine != "mysql" => {
                format!("{} || {}", self.text(depth - 1), self.text(depth - 1))
            }
            _ => format!("coalesce({}, {})", self.text(depth - 1), self.text(0)),
        }
    }

    fn condition(&mut self, depth: usize) -> String {
        let (less, sign) = (depth.saturating_sub(1), self.one_of(&["=", "=", "<>", "<", ">="]));
        let not = self.one_of(&["", "", "not "]);
        match self.below(if depth == 0 { 8 } else { 16 }) {
            0..3 => format!("{} {sign} {}", self.column(&["id", "team_id"], "id"), self.below(5)),
            3 => format!("{} {sign} {}", self.number(less), self.number(less)),
            4 => format!("{} {sign} {}", self.text(less), self.text(0)),
            5 => format!("{} {not}like '%{}%'", self.text(less), self.one_of(&["a", "can", "@"])),
            6 => format!("{} {not}between 1 and {}", self.number(less), self.number(0)),
            7 => format!(
                "{} {}",
                self.number(less),
                self.one_of(&["is null", "is not null", "in (1, 3)", "not in (2)"])
            ),
            8..14 => {
                let others: &[&str] = if self.engine == "mysql" {
                    &["and", "and", "or", "xor", "||"]
                } else {
                    &["and", "and", "or"]
                };
                format!(
                    "{not}{} {} {}",
                    self.condition(less),
                    self.one_of(others),
                    self.condition(less)
                )
            }
            14 => format!("{not}({})", self.condition(less)),
            _ => self.within(less, |_, from| format!("{not}exists (select 1 {from})")),
        }
    }
}
