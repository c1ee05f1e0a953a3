//! Calls of functions, the forms that look like them, and windows.

use sqlparser::ast::{
    CeilFloorKind, DateTimeField, Expr, Function, FunctionArg, FunctionArgExpr,
    FunctionArgOperator, FunctionArgumentClause, FunctionArgumentList, FunctionArguments, Ident,
    ObjectName, WindowFrame, WindowFrameBound, WindowSpec, WindowType,
};

use super::{Result, Writer, literal, naming, refusal, unsupported, when};
use crate::model::did_you_mean;

/// Their first argument is a unit of time, where the engine has them.
const TAKE_UNIT: &[&str] = &["get_format", "timestampadd", "timestampdiff"];
/// Their first argument is more often a text than a column.
const TAKE_TEXT: &[&str] =
    &["date", "datetime", "format", "julianday", "printf", "strftime", "time"];

impl Writer<'_> {
    pub(super) fn call(&mut self, expr: &Expr) -> Result<String> {
        Ok(match expr {
            Expr::Function(function) => self.function(function)?,
            Expr::Extract { field, expr, syntax: _ } => {
                format!("EXTRACT({} FROM {})", literal::field_of(field)?, self.expr(expr)?)
            }
            Expr::Ceil { expr, field: CeilFloorKind::DateTimeField(DateTimeField::NoDateTime) } => {
                format!("CEIL({})", self.expr(expr)?)
            }
            Expr::Floor {
                expr,
                field: CeilFloorKind::DateTimeField(DateTimeField::NoDateTime),
            } => format!("FLOOR({})", self.expr(expr)?),
            // With no brackets, SQLite would read a table's name after IN.
            Expr::Position { expr, r#in } => {
                format!("POSITION({} IN ({}))", self.expr(expr)?, self.expr(r#in)?)
            }
            Expr::Substring { expr, substring_from, substring_for, special, shorthand } => {
                let (from, length) = if *special { (", ", ", ") } else { (" FROM ", " FOR ") };
                let (name, text) =
                    (if *shorthand { "SUBSTR" } else { "SUBSTRING" }, self.expr(expr)?);
                let from = self.clause(from, substring_from.as_deref())?;
                format!("{name}({text}{from}{})", self.clause(length, substring_for.as_deref())?)
            }
            Expr::Trim { trim_where, trim_what, expr, trim_characters } => {
                let side = trim_where.map(|side| format!("{side} ")).unwrap_or_default();
                let from = when(trim_where.is_some() || trim_what.is_some(), " FROM ");
                let (what, text) = (self.clause("", trim_what.as_deref())?, self.expr(expr)?);
                let characters =
                    self.list(trim_characters.as_deref().unwrap_or_default(), Self::operand)?;
                format!(
                    "TRIM({side}{what}{from}{text}{}{characters})",
                    when(!characters.is_empty(), ", ")
                )
            }
            Expr::Overlay { expr, overlay_what, overlay_from, overlay_for } => {
                let (text, what, from) =
                    (self.expr(expr)?, self.expr(overlay_what)?, self.expr(overlay_from)?);
                format!(
                    "OVERLAY({text} PLACING {what} FROM {from}{})",
                    self.clause(" FOR ", overlay_for.as_deref())?
                )
            }
            Expr::Convert {
                is_try: false,
                expr: value,
                data_type,
                charset,
                target_before_value: false,
                styles,
            } if self.grammar.has_mysql_forms && styles.is_empty() => {
                match (data_type, charset.as_ref().map(naming::parts).transpose()?.as_deref()) {
                    (Some(kind), None) => {
                        format!("CONVERT({}, {})", self.expr(value)?, self.data_type(kind)?)
                    }
                    (None, Some([charset])) => {
                        format!("CONVERT({} USING {})", self.expr(value)?, self.quoted(charset))
                    }
                    _ => return Err(unsupported(expr)),
                }
            }
            other => return Err(unsupported(other)),
        })
    }

    fn function(&mut self, function: &Function) -> Result<String> {
        let Function {
            name,
            uses_odbc_syntax: false,
            parameters: FunctionArguments::None,
            args,
            within_group,
            filter,
            null_treatment,
            over,
        } = function
        else {
            return Err(unsupported(function));
        };
        let known = match naming::parts(name)?[..] {
            [only] => self.known_functions().find(|known| known.eq_ignore_ascii_case(&only.value)),
            _ => None,
        };
        let name =
            known.map_or_else(|| self.owners_function(name), |known| Ok(known.to_owned()))?;
        let mut text = match args {
            FunctionArguments::None => name,
            FunctionArguments::Subquery(query) => name + &self.subquery(query)?,
            FunctionArguments::List(list) => format!("{name}({})", self.arguments(&name, list)?),
        };
        if !within_group.is_empty() {
            text += &format!(" WITHIN GROUP ({})", self.order(within_group)?.trim_start());
        }
        if let Some(filter) = filter {
            text += &format!(" FILTER (WHERE {})", self.expr(filter)?);
        }
        text.extend(null_treatment.map(|it| format!(" {it}")));
        Ok(match over {
            None => text,
            Some(WindowType::NamedWindow(name)) => format!("{text} OVER {}", self.quoted(name)),
            Some(WindowType::WindowSpec(window)) => format!("{text} OVER {}", self.window(window)?),
        })
    }

    fn known_functions(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.grammar
            .functions
            .lines()
            .filter(|line| !line.starts_with('#'))
            .flat_map(str::split_whitespace)
    }

    /// The name of a function that the policy adds.
    pub(super) fn owners_function(&self, name: &ObjectName) -> Result<String> {
        let parts = naming::parts(name)?;
        let written = parts.iter().map(|part| part.value.as_str()).collect::<Vec<_>>().join(".");
        if !self.view.functions.iter().any(|allowed| allowed.eq_ignore_ascii_case(&written)) {
            let others = self.view.functions.iter().map(String::as_str);
            let hint = did_you_mean(
                &written,
                self.known_functions()
                    .map(|it| it as &str)
                    .chain(others)
                    .filter(|it| *it != written),
            );
            return Err(refusal(format!(
                "The function {written:?} is not allowed here.{hint} Use another of {}'s. The \
                 server's owner can allow it under `explore.functions` in the tool's file.",
                self.grammar.title
            )));
        }
        let part = |part: &&Ident| match part
            .value
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || it == '_')
        {
            true if part.quote_style.is_none() => part.value.to_ascii_lowercase(),
            _ => self.quoted(part),
        };
        Ok(parts.iter().map(part).collect::<Vec<_>>().join("."))
    }

    fn arguments(&mut self, function: &str, list: &FunctionArgumentList) -> Result<String> {
        let FunctionArgumentList { duplicate_treatment, args, clauses } = list;
        let mut written = Vec::new();
        for (index, argument) in args.iter().enumerate() {
            let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = argument else {
                written.push(self.argument(argument)?);
                continue;
            };
            let unit = match expr {
                Expr::Identifier(word) if index == 0 && TAKE_UNIT.contains(&function) => {
                    literal::unit(&word.value)
                }
                _ => None,
            };
            written.push(match unit {
                Some(unit) => unit,
                None if index > 0 || TAKE_TEXT.contains(&function) => self.operand(expr)?,
                None => self.expr(expr)?,
            });
        }
        let mut text = duplicate_treatment.map(|it| format!("{it} ")).unwrap_or_default()
            + &written.join(", ");
        for clause in clauses {
            text += &match clause {
                FunctionArgumentClause::OrderBy(order) => self.order(order)?,
                FunctionArgumentClause::Limit(limit) => self.clause(" LIMIT ", Some(limit))?,
                FunctionArgumentClause::Separator(text) => {
                    format!(" SEPARATOR {}", self.value(&text.value)?)
                }
                other => return Err(unsupported(other)),
            };
        }
        Ok(text)
    }

    pub(super) fn argument(&mut self, argument: &FunctionArg) -> Result<String> {
        use FunctionArgOperator::{Assignment, RightArrow};
        match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => self.expr(expr),
            FunctionArg::Unnamed(FunctionArgExpr::Wildcard) => Ok("*".to_owned()),
            FunctionArg::Unnamed(FunctionArgExpr::QualifiedWildcard(name)) => self.row_of(name),
            FunctionArg::Named {
                name,
                arg: FunctionArgExpr::Expr(value),
                operator: RightArrow | Assignment,
            }
            | FunctionArg::ExprNamed {
                name: Expr::Identifier(name),
                arg: FunctionArgExpr::Expr(value),
                operator: RightArrow | Assignment,
            } => Ok(format!("{} => {}", self.quoted(name), self.expr(value)?)),
            other => Err(unsupported(other)),
        }
    }

    pub(super) fn window(&mut self, window: &WindowSpec) -> Result<String> {
        let WindowSpec { window_name, partition_by, order_by, window_frame } = window;
        let mut text = window_name.as_ref().map(|name| self.quoted(name)).unwrap_or_default();
        text += when(!partition_by.is_empty(), " PARTITION BY ");
        text += &(self.exprs(partition_by)? + &self.order(order_by)?);
        if let Some(WindowFrame { units, start_bound, end_bound }) = window_frame {
            let start = self.bound(start_bound)?;
            text += &match end_bound {
                Some(end) => format!(" {units} BETWEEN {start} AND {}", self.bound(end)?),
                None => format!(" {units} {start}"),
            };
        }
        Ok(format!("({})", text.trim_start()))
    }

    fn bound(&mut self, bound: &WindowFrameBound) -> Result<String> {
        match bound {
            WindowFrameBound::Preceding(Some(distance)) => Ok(self.expr(distance)? + " PRECEDING"),
            WindowFrameBound::Following(Some(distance)) => Ok(self.expr(distance)? + " FOLLOWING"),
            keywords => Ok(keywords.to_string()),
        }
    }
}
