//! One SELECT.

use sqlparser::ast::{
    Distinct, Expr, GroupByExpr, GroupByWithModifier, NamedWindowDefinition, NamedWindowExpr,
    OrderByExpr, Select, SelectFlavor, SelectItem, SelectItemQualifiedWildcardKind, Value,
    WildcardAdditionalOptions,
};

use super::{
    Result, Writer, Written,
    naming::{self, parts_of},
    refuse_any,
    scope::{Field, Name, Origin, Scope},
    tables, unsupported, when,
};

impl Writer<'_> {
    pub(super) fn select(&mut self, select: &Select, order: &[OrderByExpr]) -> Result<Written> {
        // Hints and modifiers only advise the planner, or override its time limit.
        let Select {
            select_token: _,
            optimizer_hints: _,
            select_modifiers: _,
            top_before_distinct: _,
            window_before_qualify: _,
            distinct,
            top,
            projection,
            exclude,
            into,
            from,
            lateral_views,
            prewhere,
            selection,
            connect_by,
            group_by,
            cluster_by,
            distribute_by,
            sort_by,
            having,
            named_window,
            qualify,
            value_table_mode,
            flavor,
        } = select;
        refuse_any(&[
            (top.is_some(), "TOP"),
            (exclude.is_some(), "EXCLUDE"),
            (into.is_some(), "INTO"),
            (!lateral_views.is_empty(), "LATERAL VIEW"),
            (prewhere.is_some(), "PREWHERE"),
            (!connect_by.is_empty(), "CONNECT BY"),
            (!cluster_by.is_empty(), "CLUSTER BY"),
            (!distribute_by.is_empty(), "DISTRIBUTE BY"),
            (!sort_by.is_empty(), "SORT BY"),
            (qualify.is_some(), "QUALIFY"),
            (value_table_mode.is_some(), "SELECT AS"),
            (*flavor != SelectFlavor::Standard, "FROM before SELECT"),
        ])?;
        self.scopes.push(Scope::default());
        let from = self.sources(from)?;
        let items = self.list(projection, Self::item)?;
        let distinct = match distinct {
            None | Some(Distinct::All) => String::new(),
            Some(Distinct::Distinct) => "DISTINCT ".to_owned(),
            Some(Distinct::On(terms)) => format!("DISTINCT ON ({}) ", self.exprs(terms)?),
        };
        self.has_or = false;
        let filter = self.clause(" WHERE ", selection.as_ref())?;
        if let (Some(condition), false) = (selection, self.has_or) {
            self.copy_comparisons(condition)?;
        }
        let groups = self.groups(group_by)?;
        let having = self.clause(" HAVING ", having.as_ref())?;
        let windows = self.list(named_window, Self::named_window)?;
        let windows = format!("{}{windows}", when(!named_window.is_empty(), " WINDOW "));
        let order = self.order(order)?;
        let fields = self.scopes.pop().unwrap_or_default().outputs;
        Ok(Written {
            text: format!("SELECT {distinct}{items}{from}{filter}{groups}{having}{windows}{order}"),
            fields,
        })
    }

    /// Each item that is no plain column is given its name, so that the engine and this agree on it.
    fn item(&mut self, item: &SelectItem) -> Result<String> {
        let (expr, alias) = match item {
            SelectItem::UnnamedExpr(expr) => (expr, None),
            SelectItem::ExprWithAlias { expr, alias } => (expr, Some(self.name(alias))),
            SelectItem::Wildcard(options) if is_plain(options) => return self.star(),
            SelectItem::QualifiedWildcard(
                SelectItemQualifiedWildcardKind::ObjectName(name),
                options,
            ) if is_plain(options) => {
                let (text, fields) = self.star_of(name)?;
                return self.add_outputs(fields).map(|()| text);
            }
            other => return Err(unsupported(other)),
        };
        let (mut text, mut field, is_named) = match parts_of(expr) {
            Some(parts) => {
                let found = self.column(parts)?;
                let is_named = found.text.ends_with(&self.grammar.quoted(&found.field.name.text));
                (found.text, found.field, is_named)
            }
            None => {
                let (text, position) = (self.expr(expr)?, self.scope().outputs.len() + 1);
                (
                    text,
                    Field::computed(Name::new(naming::of_item(expr, position, self.grammar))),
                    false,
                )
            }
        };
        if alias.is_some() || !is_named {
            field.name = alias.unwrap_or(field.name);
            text = format!("{text} AS {}", self.grammar.quoted(&field.name.text));
        }
        self.add_outputs(vec![field]).map(|()| text)
    }

    fn groups(&mut self, group_by: &GroupByExpr) -> Result<String> {
        let (terms, rollup) = match group_by {
            GroupByExpr::Expressions(terms, _) if terms.is_empty() => return Ok(String::new()),
            GroupByExpr::Expressions(terms, with) if with.is_empty() => (terms, ""),
            GroupByExpr::Expressions(terms, with)
                if matches!(with[..], [GroupByWithModifier::Rollup]) =>
            {
                (terms, " WITH ROLLUP")
            }
            other => return Err(unsupported(other)),
        };
        let mut text = self.exprs(terms)?;
        let has_sets = terms
            .iter()
            .any(|it| matches!(it, Expr::Rollup(_) | Expr::Cube(_) | Expr::GroupingSets(_)));
        if self.grammar.groups_by_key && !has_sets {
            let grouped: Vec<_> =
                terms.iter().filter_map(|term| self.grouped_column(term)).collect();
            let numbers: Vec<_> = self.scope().relations.iter().filter_map(|it| it.table).collect();
            for table in numbers {
                let columns = self.tables[table].subquery.table.columns.iter().enumerate();
                let mut key = columns.filter(|(_, it)| it.column.is_key).peekable();
                if key.peek().is_some()
                    && key.all(|(column, _)| grouped.contains(&Origin { table, column }))
                {
                    text += &tables::gap_for_dependents(table);
                }
            }
        }
        Ok(format!(" GROUP BY {text}{rollup}"))
    }

    /// A term may also be the position or the name of an item.
    fn grouped_column(&mut self, term: &Expr) -> Option<Origin> {
        match term {
            Expr::Value(value) => {
                let Value::Number(position, _) = &value.value else { return None };
                self.scope().outputs.get(position.parse::<usize>().ok()?.checked_sub(1)?)?.origin
            }
            Expr::Identifier(ident) => {
                let (name, scope) = (self.name(ident), self.scopes.last()?);
                if scope.fields(&name, false).next().is_none() {
                    return scope.outputs.iter().find(|it| it.name.is(&name, false))?.origin;
                }
                self.origin_of(term)
            }
            _ => self.origin_of(term),
        }
    }

    fn named_window(
        &mut self,
        NamedWindowDefinition(name, window): &NamedWindowDefinition,
    ) -> Result<String> {
        let window = match window {
            NamedWindowExpr::NamedWindow(other) => format!("({})", self.quoted(other)),
            NamedWindowExpr::WindowSpec(window) => self.window(window)?,
        };
        Ok(format!("{} AS {window}", self.quoted(name)))
    }
}

fn is_plain(options: &WildcardAdditionalOptions) -> bool {
    options.to_string().is_empty()
}
