use std::time::Duration;

use traitclaw_core::{Tool, ToolError, ToolExecute, async_trait};

const LONGEST: Duration = Duration::from_secs(300);

/// Wait for a time, at most five minutes.
#[derive(Tool)]
#[tool(name = "Sleep", permission = "read-only", idempotent)]
pub(crate) struct Sleep {
    /// How long to wait, in milliseconds
    duration_ms: u64,
}

#[async_trait]
impl ToolExecute for Sleep {
    type Output = String;

    async fn execute(&self) -> Result<String, ToolError> {
        let duration = Duration::from_millis(self.duration_ms);
        if duration > LONGEST {
            return Err(format!("`duration_ms` may be at most {}.", LONGEST.as_millis()).into());
        }
        tokio::time::sleep(duration).await;
        Ok(format!("Slept for {} ms.", self.duration_ms))
    }
}
