"""Every drill, by name, in the scorecard's order."""

from lab.drills import backlog, healthy, library, monitoring, notify, vacuum
from lab.drills.drill import Drill

_ALL: tuple[type[Drill], ...] = (
    vacuum.OverlappingQueries,
    vacuum.ForgottenTransaction,
    vacuum.IgnoredWarning,
    vacuum.PreparedTransaction,
    vacuum.StandbyFeedback,
    vacuum.StaleSlot,
    vacuum.XidInAnotherDatabase,
    vacuum.AutovacuumOff,
    vacuum.MissingIndex,
    vacuum.MigrationLock,
    backlog.WorkersStopped,
    backlog.ProducersOutrunWorkers,
    library.ProcrastinateStopped,
    backlog.DeadOutboxConsumer,
    backlog.SkippedLateCommit,
    notify.NotifyStall,
    notify.NotifySaturation,
    notify.StuckListener,
    notify.StrandedTail,
    notify.StagingExpiry,
    monitoring.DatabaseDown,
    monitoring.ExporterDown,
    monitoring.RevokedGrant,
    healthy.BusyQueue,
    healthy.IdleQueue,
    healthy.ScheduledForTomorrow,
    healthy.Burst,
    healthy.SteadyNotify,
    healthy.SnapshotInAnotherDatabase,
    healthy.LogicalSlot,
    healthy.LongDump,
    healthy.OneQueryAtATime,
    healthy.Standby,
    library.ProcrastinateBackoff,
)

DRILLS = {drill.name(): drill for drill in _ALL}
