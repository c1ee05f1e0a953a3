//! A query: its WITH, its UNIONs, its order and its limits.

use std::collections::HashMap;

use sqlparser::ast::{
    self, Expr, Fetch, LimitClause, OrderBy, OrderByExpr, OrderByKind, OrderBySort, Query,
    SelectItem, SetExpr, SetOperator, SetQuantifier, TableAliasColumnDef, Values,
};

use super::{
    Result, Writer, Written, refusal, refuse_any,
    scope::{Field, Name, Scope, With, WithState},
    unsupported, when,
};

/// The WITH that a query may refer to from inside itself, and the names that it gives the columns.
type Recursion<'a> = Option<(usize, &'a [TableAliasColumnDef])>;

impl Writer<'_> {
    pub(super) fn query(&mut self, query: &Query, recursion: Recursion<'_>) -> Result<Written> {
        let Query {
            with,
            body,
            order_by,
            limit_clause,
            fetch,
            locks,
            for_clause,
            settings,
            format_clause,
            pipe_operators,
        } = query;
        refuse_any(&[
            (!locks.is_empty(), "FOR UPDATE or FOR SHARE"),
            (for_clause.is_some(), "FOR"),
            (settings.is_some(), "SETTINGS"),
            (format_clause.is_some(), "FORMAT"),
            (!pipe_operators.is_empty(), "|>"),
        ])?;
        let order = match order_by {
            None => &[][..],
            Some(OrderBy { kind: OrderByKind::Expressions(order), interpolate: None }) => order,
            Some(other) => return Err(unsupported(other)),
        };
        let (withs, had_or) = (self.withs.len(), self.has_or);
        let mut text = with.as_ref().map(|with| self.with(with)).transpose()?.unwrap_or_default();
        let written = match &**body {
            SetExpr::Select(select) => self.select(select, order)?,
            body => {
                let mut written = self.body(body, recursion)?;
                written.text += &self.order_of_union(order, body, &written.fields)?;
                written
            }
        };
        text += &written.text;
        text += &self.limit(limit_clause.as_ref())?;
        text += &self.fetch(fetch.as_ref())?;
        self.withs.truncate(withs);
        self.has_or = had_or;
        let fields = written.fields.into_iter().map(|field| Field::computed(field.name)).collect();
        Ok(Written { text, fields })
    }

    pub(super) fn subquery(&mut self, query: &Query) -> Result<String> {
        Ok(format!("({})", self.query(query, None)?.text))
    }

    fn with(&mut self, with: &ast::With) -> Result<String> {
        let (first, may_recur) = (self.withs.len(), with.recursive || self.grammar.is_lenient);
        for named in &with.cte_tables {
            let state = if may_recur { WithState::Ahead } else { WithState::Unseen };
            let alias = self.unique(&format!("doorkeep_with_{}", self.names.len()));
            self.withs.push(With { name: self.name(&named.alias.name), alias, state });
        }
        let mut parts = Vec::new();
        for (index, named) in (first..).zip(&with.cte_tables) {
            refuse_any(&[(named.from.is_some(), "FROM after WITH")])?;
            self.withs[index].state = WithState::Unseen;
            let columns = &named.alias.columns[..];
            let Written { text, fields } =
                self.query(&named.query, may_recur.then_some((index, columns)))?;
            let (fields, list) = self.renamed(fields, columns)?;
            self.withs[index].state = WithState::Known(fields);
            let kept = named.materialized.as_ref().map_or_else(String::new, |it| format!("{it} "));
            parts.push(format!("{}{list} AS {kept}({text})", self.withs[index].alias));
        }
        Ok(format!("WITH {}{} ", when(with.recursive, "RECURSIVE "), parts.join(", ")))
    }

    fn body(&mut self, body: &SetExpr, recursion: Recursion<'_>) -> Result<Written> {
        match body {
            SetExpr::Select(select) => self.select(select, &[]),
            SetExpr::Query(query) => {
                let Written { text, fields } = self.query(query, recursion)?;
                Ok(Written { text: format!("({text})"), fields })
            }
            SetExpr::SetOperation {
                left,
                op: op @ (SetOperator::Union | SetOperator::Except | SetOperator::Intersect),
                set_quantifier:
                    quantifier @ (SetQuantifier::All | SetQuantifier::Distinct | SetQuantifier::None),
                right,
            } => {
                let Written { text, fields } = self.deeper(|it| it.body(left, recursion))?;
                if let Some((index, columns)) = recursion {
                    let fields =
                        fields.iter().map(|field| Field::computed(field.name.clone())).collect();
                    self.withs[index].state = WithState::Known(self.renamed(fields, columns)?.0);
                }
                let right = self.body(right, None)?.text;
                Ok(Written { text: format!("{text} {op} {quantifier} {right}"), fields })
            }
            SetExpr::Values(values) => self.values(values),
            SetExpr::Insert(_) | SetExpr::Update(_) | SetExpr::Delete(_) | SetExpr::Merge(_) => {
                Err(refusal("Only a SELECT can be run, and nothing can be changed."))
            }
            other => Err(unsupported(other)),
        }
    }

    fn values(&mut self, values: &Values) -> Result<Written> {
        let row = when(values.explicit_row, "ROW");
        let rows = self
            .list(&values.rows, |it, cells| Ok(format!("{row}({})", it.exprs(&cells.content)?)))?;
        let name = |index: usize| match values.explicit_row {
            true => format!("column_{index}"),
            false => format!("column{}", index + 1),
        };
        let width = values.rows.first().map_or(0, |row| row.content.len());
        let fields = (0..width).map(|index| Field::computed(Name::new(name(index)))).collect();
        Ok(Written { text: format!("VALUES {rows}"), fields })
    }

    /// A term that repeats an item of one of the SELECTs becomes its position, since the tables
    /// that it names are out of scope here.
    fn order_of_union(
        &mut self,
        order: &[OrderByExpr],
        body: &SetExpr,
        fields: &[Field],
    ) -> Result<String> {
        if order.is_empty() {
            return Ok(String::new());
        }
        let mut positions = HashMap::new();
        add_positions(body, &mut positions);
        self.scopes.push(Scope::of_outputs(fields.to_vec()));
        let terms = self.list(order, |it, term| {
            let is_output = matches!(&term.expr, Expr::Identifier(ident)
                if fields.iter().any(|field| field.name.is(&it.name(ident), false)));
            match positions
                .get(&term.expr.to_string())
                .filter(|_| !is_output && !matches!(term.expr, Expr::Value(_)))
            {
                Some(index) => Ok(format!("{}{}", index + 1, direction(term)?)),
                None => it.order_term(term),
            }
        })?;
        self.scopes.pop();
        Ok(format!(" ORDER BY {terms}"))
    }

    pub(super) fn order(&mut self, order: &[OrderByExpr]) -> Result<String> {
        Ok(format!(
            "{}{}",
            when(!order.is_empty(), " ORDER BY "),
            self.list(order, Self::order_term)?
        ))
    }

    fn order_term(&mut self, term: &OrderByExpr) -> Result<String> {
        Ok(format!("{}{}", self.expr(&term.expr)?, direction(term)?))
    }

    fn limit(&mut self, limit: Option<&LimitClause>) -> Result<String> {
        match limit {
            None => Ok(String::new()),
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => {
                Ok(format!(" LIMIT {}, {}", self.expr(offset)?, self.expr(limit)?))
            }
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) => {
                refuse_any(&[(!limit_by.is_empty(), "LIMIT BY")])?;
                let limit = self.clause(" LIMIT ", limit.as_ref())?;
                let rows = offset.as_ref().map(|it| it.rows.to_string()).unwrap_or_default();
                Ok(limit + &self.clause(" OFFSET ", offset.as_ref().map(|it| &it.value))? + &rows)
            }
        }
    }

    fn fetch(&mut self, fetch: Option<&Fetch>) -> Result<String> {
        let Some(Fetch { with_ties, percent, quantity }) = fetch else { return Ok(String::new()) };
        refuse_any(&[(*percent, "PERCENT")])?;
        let end = if *with_ties { "WITH TIES" } else { "ONLY" };
        Ok(format!(" FETCH FIRST{} ROWS {end}", self.clause(" ", quantity.as_ref())?))
    }
}

fn direction(term: &OrderByExpr) -> Result<String> {
    let sort = match (&term.options.sort, &term.with_fill) {
        (None | Some(OrderBySort::Asc), None) => "",
        (Some(OrderBySort::Desc), None) => " DESC",
        _ => return Err(unsupported(term)),
    };
    let nulls =
        term.options.nulls_first.map(|first| if first { " NULLS FIRST" } else { " NULLS LAST" });
    Ok(format!("{sort}{}", nulls.unwrap_or_default()))
}

/// Adds the position of each item of each SELECT, by its text and by its alias.
fn add_positions(body: &SetExpr, positions: &mut HashMap<String, usize>) {
    match body {
        SetExpr::SetOperation { left, right, .. } => {
            [left, right].into_iter().for_each(|it| add_positions(it, positions))
        }
        SetExpr::Select(select) => {
            let items = select.projection.iter().map_while(|item| match item {
                SelectItem::UnnamedExpr(expr) => Some(vec![expr.to_string()]),
                SelectItem::ExprWithAlias { expr, alias } => {
                    Some(vec![expr.to_string(), alias.to_string()])
                }
                _ => None,
            });
            for (index, texts) in items.enumerate() {
                texts.into_iter().for_each(|text| _ = positions.entry(text).or_insert(index));
            }
        }
        _ => {}
    }
}
