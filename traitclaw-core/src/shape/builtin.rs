//! The shapes of the standard library's types, and of the few others that this crate knows.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::{Bound, Notes, Param, Shape};

macro_rules! shapes {
    ($($generics:tt $($type:ty),+ => $shape:expr;)*) => {
        $($(shapes!(@one $generics $type => $shape);)+)*
    };
    (@one [$($generics:tt)*] $type:ty => $shape:expr) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Param for $type {
            const SHAPE: &'static Shape = $shape;
        }
    };
}

const fn at(bound: i128) -> Option<Bound> {
    Some(Bound::whole(bound))
}

const UNIQUE: &Notes = &Notes { unique: true, ..Notes::NONE };
const UUID: &Notes = &Notes { format: Some("uuid"), ..Notes::NONE };

// The bounds of 64-bit integers are left to the decoder: many JSON readers would round them.
shapes! {
    [] () => &Shape::Null;
    [] bool => &Shape::Boolean;
    [] u8, u16, u32, i8, i16, i32 => &Shape::Integer(at(Self::MIN as i128), at(Self::MAX as i128));
    [] u64, u128, usize => &Shape::Integer(at(0), None);
    [] i64, i128, isize => &Shape::Integer(None, None);
    [] NonZero<u8>, NonZero<u16>, NonZero<u32> => &Shape::Integer(at(1), at(Self::MAX.get() as i128));
    [] NonZero<u64>, NonZero<u128>, NonZero<usize> => &Shape::Integer(at(1), None);
    [] f32, f64, serde_json::Number => &Shape::Float;
    [] str, String, Path, PathBuf => &Shape::String;
    [] char => &Shape::Noted(&Shape::String, &Notes::of_length(1));
    [] uuid::Uuid => &Shape::Noted(&Shape::String, UUID);
    [] serde_json::Value, serde_json::value::RawValue => &Shape::Any;
    [] serde_json::Map<String, serde_json::Value> => &Shape::Map(&Shape::String, &Shape::Any);
    [T: Param] Option<T> => &Shape::Optional(T::SHAPE);
    [T: Param + ?Sized] &T, Box<T>, Rc<T>, Arc<T> => T::SHAPE;
    [T: Param + ToOwned + ?Sized] Cow<'_, T> => T::SHAPE;
    [T: Param] [T], Vec<T>, VecDeque<T>, LinkedList<T>, BinaryHeap<T> => &Shape::List(T::SHAPE);
    [T: Param, const N: usize] [T; N] => &Shape::Noted(&Shape::List(T::SHAPE), &Notes::of_length(N));
    [T: Param] BTreeSet<T> => &Shape::Noted(&Shape::List(T::SHAPE), UNIQUE);
    [T: Param, S] HashSet<T, S>, IndexSet<T, S> => &Shape::Noted(&Shape::List(T::SHAPE), UNIQUE);
    [K: Param, V: Param] BTreeMap<K, V> => &Shape::Map(K::SHAPE, V::SHAPE);
    [K: Param, V: Param, S] HashMap<K, V, S>, IndexMap<K, V, S> => &Shape::Map(K::SHAPE, V::SHAPE);
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        shapes! {
            [$first: Param, $($rest: Param),*] ($first, $($rest),*)
                => &Shape::Tuple(&[$first::SHAPE, $($rest::SHAPE),*]);
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);
