/** Removes what a listing of a bucket's objects does not show: unfinished uploads and old versions. */
import {
  AbortMultipartUploadCommand,
  DeleteObjectCommand,
  ListMultipartUploadsCommand,
  ListObjectVersionsCommand,
  type ListObjectVersionsCommandInput,
  type ListObjectVersionsCommandOutput,
  type S3Client,
} from '@aws-sdk/client-s3';
import { inParallel } from '../../base/async.js';

const REQUEST_WIDTH = 8;

interface Version {
  Key?: string;
  VersionId?: string;
}

interface Folder {
  Bucket: string;
  Prefix: string;
}

/** Frees the parts of the uploads that never ended. */
export async function abortUploads(client: S3Client, folder: Folder): Promise<void> {
  const { Uploads = [] } = await client.send(new ListMultipartUploadsCommand(folder));
  for (const { Key, UploadId } of Uploads)
    await client.send(new AbortMultipartUploadCommand({ Bucket: folder.Bucket, Key, UploadId }));
}

/** Delete markers go last. Otherwise an interruption could bring a deleted object back. */
export async function deleteOldVersions(client: S3Client, folder: Folder): Promise<void> {
  const [versions, markers]: [Version[], Version[]] = [[], []];
  for (let input: ListObjectVersionsCommandInput | undefined = folder; input; ) {
    const page: ListObjectVersionsCommandOutput = await client.send(new ListObjectVersionsCommand(input));
    versions.push(...(page.Versions ?? []).filter(({ IsLatest }) => IsLatest === false));
    markers.push(...(page.DeleteMarkers ?? []));
    const next = { KeyMarker: page.NextKeyMarker, VersionIdMarker: page.NextVersionIdMarker };
    input = page.IsTruncated ? { ...folder, ...next } : undefined;
  }
  const remove = async ({ Key, VersionId }: Version) =>
    void (await client.send(new DeleteObjectCommand({ Bucket: folder.Bucket, Key, VersionId })));
  for (const some of [versions, markers]) await inParallel(some, REQUEST_WIDTH, remove);
}
