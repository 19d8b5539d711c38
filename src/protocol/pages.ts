import type { ComputerOverview } from './methods/computer.js';
import type { Result } from './methods.js';

/** Follows `computer.list` to its last page. */
export async function allComputers(
  list: (params: { cursor?: string }) => Promise<Result<'computer.list'>>,
): Promise<ComputerOverview[]> {
  const all: ComputerOverview[] = [];
  let cursor: string | undefined;
  do {
    const page = await list({ cursor });
    all.push(...page.computers);
    cursor = page.cursor;
  } while (cursor !== undefined);
  return all;
}
