import { S3ServiceException } from '@aws-sdk/client-s3';
import { ComputerError, codeOf, messageOf } from '../../protocol/errors.js';

const CREDENTIALS = 'Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, a profile or a role for the daemon.';

const HINTS: Record<string, string> = {
  CredentialsProviderError: CREDENTIALS,
  InvalidAccessKeyId: CREDENTIALS,
  SignatureDoesNotMatch: CREDENTIALS,
  AccessDenied: 'The daemon needs to list the bucket, and to get, put and delete objects under `store.prefix`.',
  NoSuchBucket: 'Create the bucket, or correct `store.bucket`.',
  PermanentRedirect: "Set `store.region` to the bucket's region.",
  NotImplemented: 'The store must support conditional writes (`If-None-Match: *`).',
};

export function statusOf(error: unknown): number | undefined {
  return error instanceof S3ServiceException ? error.$metadata.httpStatusCode : undefined;
}

export function storeFailure(cause: unknown): ComputerError {
  if (cause instanceof ComputerError) return cause;
  const name = cause instanceof Error ? cause.name : '';
  const status = statusOf(cause);
  const what = status ? `it answered ${status} ${name}` : messageOf(cause) || codeOf(cause);
  return new ComputerError('provider-unavailable', `The S3 store failed: ${what}.`, {
    hint: HINTS[name] ?? 'Check `store.endpoint` and `store.region`, and that the store is up.',
    cause,
  });
}

/** For `.catch`. */
export function rethrow(cause: unknown): never {
  throw storeFailure(cause);
}
