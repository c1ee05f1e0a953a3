//! The items of a Rust program. It adds and removes them with calls that take effect at once, so
//! they lie over what the providers give, and are not loaded.

use std::collections::HashSet;

use crate::catalog::{Item, Kind};

#[derive(Default)]
pub(crate) struct Program {
    added: Vec<Item>,
    /// Kept so that a built-in tool stays away when its section is loaded again.
    removed: HashSet<(Kind, String)>,
}

impl Program {
    /// Adds `item`, in the place of any earlier one of its name.
    pub(crate) fn add(&mut self, item: Item) {
        let (kind, name) = item.key();
        self.removed.remove(&(kind, name.to_owned()));
        match self.added.iter_mut().find(|it| it.key() == item.key()) {
            Some(earlier) => *earlier = item,
            None => self.added.push(item),
        }
    }

    /// Removes an item of the program's or of `built_in`, and says whether there was one.
    pub(crate) fn remove<'a>(
        &mut self,
        key: (Kind, &str),
        mut built_in: impl Iterator<Item = &'a Item>,
    ) -> bool {
        let was_added = self.added.extract_if(.., |item| item.key() == key).count() > 0;
        let was_built_in = built_in.any(|item| item.key() == key)
            && self.removed.insert((key.0, key.1.to_owned()));
        was_added || was_built_in
    }

    /// The built-in items, with the program's changes.
    pub(super) fn over<'a>(&self, built_in: impl Iterator<Item = &'a Item>) -> Vec<Item> {
        let is_removed = |(kind, name): (Kind, &str)| self.removed.contains(&(kind, name.into()));
        let mut items: Vec<_> = built_in.filter(|it| !is_removed(it.key())).cloned().collect();
        let built_in = items.len();
        for item in &self.added {
            match items[..built_in].iter_mut().find(|it| it.key() == item.key()) {
                Some(replaced) => *replaced = item.clone(),
                None => items.push(item.clone()),
            }
        }
        items
    }
}
