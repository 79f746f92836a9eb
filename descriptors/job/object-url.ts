/** Whether an input or output is in an object store, as `s3://bucket/key` is. */
export const isObjectUrl = (text: string): boolean => /^[a-z][a-z0-9+]*:\/\//.test(text);

/** Whether a key has a segment that is empty, `.` or `..`, which servers and file systems read in different ways. */
export const hasOddSegment = (url: string): boolean => /\/\.{0,2}\/|\/\.\.?$|\p{Cc}/u.test(url.replace('://', ':'));

/** Why a URL in a job is invalid. The message does not quote it, as it may hold a password. */
export function objectUrlProblem(url: string): string | undefined {
  const [, bucket, key] = /^[^:]+:\/\/([^/]*)(.*)$/s.exec(url)!;
  if (/[:@]/.test(bucket!)) return 'cannot hold credentials: give them to the plugin';
  if (!bucket || !key) return 'must have the form s3://bucket/key, or end in / for a folder';
  if (splitObjectUrl(url).folder.includes('${part}')) return 'can have ${part} only in the name of the file';
  return hasOddSegment(url.replace('/./', '/'))
    ? 'cannot have "..", "//" or a control character in its key'
    : undefined;
}

/**
 * Divides a URL into the folder in the store, with its last slash, and the path in the working folder. As in rsync, a
 * `/./` says where that path begins. Without one, `path` is the last segment.
 */
export function splitObjectUrl(url: string): { folder: string; path: string; isMarked: boolean } {
  const mark = url.indexOf('/./');
  const end = (mark < 0 ? url.lastIndexOf('/') : mark) + 1;
  return { folder: url.slice(0, end), path: url.slice(mark < 0 ? end : end + 2), isMarked: mark >= 0 };
}
