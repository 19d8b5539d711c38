import { ComputerError } from '../../protocol/errors.js';

/** Each cgroup controller, with the field of the engine's `info` that says whether the controller is available. */
const FIELDS = { memory: 'MemoryLimit', pids: 'PidsLimit', cpu: 'CpuCfsQuota' } as const;

export type Controller = keyof typeof FIELDS;
export const CONTROLLERS = Object.keys(FIELDS) as Controller[];

/**
 * The controllers that the engine lacks. The engine would drop a limit on memory or pids with only a warning, so this
 * throws unless the operator has `accepted` each missing controller.
 */
export function missingControllers(info: Record<string, unknown>, accepted: Controller[] = []): Controller[] {
  const missing = CONTROLLERS.filter((controller) => info[FIELDS[controller]] === false);
  const refused = missing.filter((controller) => !accepted.includes(controller));
  if (refused.length === 0) return missing;
  throw new ComputerError(
    'provider-unavailable',
    `The engine cannot limit a Computer's ${refused.join(' or ')}, since it lacks that cgroup controller.`,
    {
      reason: 'limits_unavailable',
      retryable: false,
      hint: `Enable it in the kernel, or delegate it to a rootless engine's user. To run without, give the provider "unlimited": ${JSON.stringify(missing)}.`,
    },
  );
}
