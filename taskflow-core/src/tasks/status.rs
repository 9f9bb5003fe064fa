//! The states that a task can be in.

use crate::flows::table::named_enum;

named_enum! {
    pub enum TaskStatus {
        Queued,
        Running,
        Succeeded,
        Failed,
        TimedOut,
        Cancelled,
        /// Its process is gone, and its outcome is unknown.
        Lost,
    }
}

impl TaskStatus {
    /// The transition table.
    pub fn may_become(self, next: Self) -> bool {
        match self {
            Self::Queued => true,
            Self::Running => next != Self::Queued,
            Self::Succeeded | Self::Failed | Self::TimedOut | Self::Cancelled | Self::Lost => false,
        }
    }

    pub fn is_final(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::TimedOut | Self::Lost)
    }
}

named_enum! {
    pub enum Runtime {
        /// A detached command or model turn.
        Subagent,
        /// A prompt to an Agent Client Protocol agent.
        Acp,
        /// A step of a workflow.
        Cli,
        /// A run of a scheduled job.
        Cron,
    }
}

impl Runtime {
    /// Whether the work runs apart from whoever asked for it, who must then be told how it ended.
    pub fn is_detached(self) -> bool {
        matches!(self, Self::Subagent | Self::Acp)
    }
}

named_enum! {
    pub enum ScopeKind {
        /// Someone asked for it.
        Session,
        /// It has no owner.
        System,
    }
}

named_enum! {
    /// Whether the requester has been told the outcome.
    pub enum DeliveryStatus {
        Pending,
        Delivered,
        /// Left in the requester's session, for its next turn.
        SessionQueued,
        Failed,
        Dismissed,
        ParentMissing,
        NotApplicable,
    }
}

named_enum! {
    pub enum TerminalOutcome {
        Succeeded,
        /// The work is done, but its result has not reached the requester.
        Blocked,
    }
}
