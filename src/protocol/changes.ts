/**
 * The reason and message for a change of each field. If several fields changed, the first in this order is reported.
 */
export const changes = {
  backendGeneration: { reason: 'backend_replaced', message: 'The Computer was rebound.' },
  controlEpoch: { reason: 'control_epoch_changed', message: 'Control of the desktop changed hands.' },
  displayId: { reason: 'display_changed', message: "The Bot's display was restarted." },
  target: { reason: 'target_changed', message: 'Another window has the focus.' },
  snapshotId: { reason: 'snapshot_stale', message: 'The Bot has taken a newer capture.' },
} as const;
