import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { ComputerError, messageOf } from '../protocol/errors.js';

/**
 * Locks a state directory, and returns a function that unlocks it. The lock is SQLite's file lock, which the kernel
 * releases however the process ends. So there is never a stale lock to remove.
 */
export function lockStateDirectory(directory: string): () => void {
  const lock = new DatabaseSync(join(directory, 'lock'));
  try {
    lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
  } catch (error) {
    lock.close();
    if (!messageOf(error).includes('locked')) throw error;
    throw new ComputerError('conflict', `Another computerd is using ${directory}.`, {
      hint: 'Stop it, or give this one another --state-dir.',
    });
  }
  return () => lock.close();
}
