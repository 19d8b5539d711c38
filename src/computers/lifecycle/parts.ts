import type { Announce } from '../../events/event-log.js';
import type { Fence } from '../../fence/fence.js';
import type { Leases } from '../../fence/leases.js';
import type { LineageEntry } from '../../protocol/methods/computer.js';
import type { History } from '../../state/history.js';
import type { Activity } from '../activity.js';
import type { ComputerRecord } from '../record.js';
import type { Tenants } from '../tenants.js';
import type { Crashes } from './crashes.js';
import type { VolumeSets } from './volume-sets.js';

/** The parts of one Computer that its lifecycle works with. */
export interface Parts {
  record: ComputerRecord;
  /** The record of the User's own Computer. When its assignment changes, handles on its forks go stale too. */
  primary: ComputerRecord;
  fence: Fence;
  leases: Leases;
  tenants: Tenants;
  volumeSets: VolumeSets;
  lineage: History<LineageEntry>;
  announce: Announce;
  activity: Activity;
  crashes: Crashes;
}
