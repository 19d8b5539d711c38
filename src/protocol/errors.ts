import type { ErrorBody } from './error-body.js';
import { type ErrorCode, errorCodes } from './error-codes.js';

export { type ErrorCode, errorCodes };

/**
 * How much of an interrupted mutation ran: whether a command started, or how many actions finished and how many
 * characters of the next were typed.
 */
export type Progress = NonNullable<ErrorBody['progress']>;

export type ErrorDetails = Partial<Omit<ErrorBody, 'code' | 'message'>> & { cause?: unknown };

export class ComputerError extends Error {
  override readonly name = 'ComputerError';
  readonly code: ErrorCode;
  readonly retryable: boolean;
  readonly reason?: string;
  readonly hint?: string;
  /** The address of another daemon to call instead. */
  readonly address?: string;
  readonly progress?: Progress;

  constructor(code: ErrorCode, message: string, details: ErrorDetails = {}) {
    super(message, details.cause === undefined ? undefined : { cause: details.cause });
    this.code = code;
    this.retryable = details.retryable ?? errorCodes[code].retryable;
    this.reason = details.reason;
    this.hint = details.hint;
    this.address = details.address;
    this.progress = details.progress;
  }

  static fromBody({ code, message, ...details }: ErrorBody): ComputerError {
    return new ComputerError(code, message, details);
  }

  /** Passes a ComputerError through, and wraps anything else as a `provider-failure`. */
  static from(error: unknown): ComputerError {
    return error instanceof ComputerError
      ? error
      : new ComputerError('provider-failure', messageOf(error), { cause: error });
  }

  /** A copy with some details replaced. */
  with(details: ErrorDetails & { message?: string }): ComputerError {
    const { code, message, ...rest } = { ...this.toJSON(), cause: this.cause, ...details };
    return new ComputerError(code, message, rest);
  }

  toJSON(): ErrorBody {
    const { code, retryable, reason, hint, address, progress } = this;
    return { code, message: this.message.slice(0, 4096), retryable, reason, hint, address, progress };
  }
}

/** A loose check, for errors from a daemon. A guest's errors are checked against the schema instead. */
export function isErrorBody(value: unknown): value is ErrorBody {
  const { code, message } = (value ?? {}) as Partial<ErrorBody>;
  return typeof code === 'string' && typeof message === 'string' && Object.hasOwn(errorCodes, code);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`, or of a ComputerError. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

/** For `.catch`: turns the named error codes into `undefined`, and rethrows the rest. */
export function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!codes.includes(codeOf(error) ?? '')) throw error;
  };
}

export function invalidField(field: string, problem: string): ComputerError {
  return new ComputerError('invalid-request', `${field}: ${problem}`);
}
