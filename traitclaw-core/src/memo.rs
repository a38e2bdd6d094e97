use std::any::Any;
use std::fmt;
use std::sync::Mutex;

use crate::lock;

/// Keeps work that should be done once, such as encoded tools or messages.
///
/// A slot is named by its type and a number of the caller's choice, such as a model's own id.
#[derive(Default)]
pub struct Memo(Mutex<Vec<Slot>>);

type Slot = (u64, Box<dyn Any + Send>);

impl Memo {
    /// A clone of what is kept, made by `make` the first time.
    pub fn get_or_insert_with<T: Any + Send + Clone>(
        &self,
        key: u64,
        make: impl FnOnce() -> T,
    ) -> T {
        if let Some(kept) = find::<T>(&lock(&self.0), key) {
            return kept.clone();
        }
        // Made outside the lock, since `make` may use this memo too.
        let made = make();
        let mut slots = lock(&self.0);
        if let Some(kept) = find::<T>(&slots, key) {
            return kept.clone();
        }
        slots.push((key, Box::new(made.clone())));
        made
    }

    /// Takes a value out, to change it and [`put`](Self::put) it back.
    pub fn take<T: Any + Send>(&self, key: u64) -> Option<Box<T>> {
        let mut slots = lock(&self.0);
        let at = slots.iter().position(|(k, value)| *k == key && value.is::<T>())?;
        slots.swap_remove(at).1.downcast().ok()
    }

    /// Keeps a value, in place of any other in its slot.
    pub fn put<T: Any + Send>(&self, key: u64, value: Box<T>) {
        let mut slots = lock(&self.0);
        slots.retain(|(k, old)| !(*k == key && old.is::<T>()));
        slots.push((key, value));
    }
}

fn find<T: Any>(slots: &[Slot], key: u64) -> Option<&T> {
    slots.iter().filter(|(k, _)| *k == key).find_map(|(_, value)| value.downcast_ref())
}

impl fmt::Debug for Memo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Memo")
    }
}
