import { codeOf, messageOf } from '../protocol/errors.js';

/** These concern one file: the store's damage, or a name that the target's file system cannot hold. */
const FAULTS_OF_ONE = ['provider-failure', 'EEXIST', 'ENAMETOOLONG', 'ENOENT', 'EILSEQ', 'EINVAL'];

/** What an export has written, and what it could not. */
export class ExportReport {
  users = 0;
  /** Links count too. */
  files = 0;
  bytes = 0;
  /** Each path is below the target directory. */
  readonly damage: { path: string; detail: string }[] = [];

  /** Notes a fault of this path, and goes on. Any other error, such as a full disk, ends the export. */
  attempt<T>(path: string, work: () => Promise<T>): Promise<T | undefined> {
    return work().catch((error: unknown) => {
      if (!FAULTS_OF_ONE.includes(codeOf(error) ?? '')) throw error;
      return void this.damage.push({ path, detail: messageOf(error) });
    });
  }
}
