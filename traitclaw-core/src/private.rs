//! What the derives' output names. Not part of the API.

pub use core::option::Option::{None, Some};
pub use core::result::Result::{Err, Ok};

pub use serde;

pub use crate::shape::*;
pub use crate::tool::derived::*;
pub use crate::{
    __unit_tool as unit_tool, ArgumentError, Permission, PreparedCall, ToolContext, ToolPolicy,
};
