use std::path::PathBuf;

use traitclaw_tools::CronJob;

use crate::{Agent, Request};

/// A scheduled job was given to an agent that works in another folder than the job's creator did.
#[derive(Debug, thiserror::Error)]
#[error("the job was made in {}; run it with an agent that has that workspace", .0.display())]
pub struct OtherWorkspace(PathBuf);

impl Agent {
    /// One firing of a job of `Cron`. It gets only the tools and permissions that both this agent
    /// and the job's creator have, also when it is resumed.
    pub async fn scheduled(&self, job: &CronJob) -> Result<Request, OtherWorkspace> {
        if self.0.options.crew.workspace.as_ref().is_some_and(|own| *own != job.workspace) {
            return Err(OtherWorkspace(job.workspace.clone()));
        }
        let tools = self.tools().await;
        let mut request = self
            .request(&*job.prompt)
            .only(job.tools.iter().filter(|name| tools.get(name).is_some()));
        request.scope.bounds.clone_from(&job.permissions);
        Ok(request)
    }
}
