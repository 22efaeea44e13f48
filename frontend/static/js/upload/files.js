// Finds the recordings among chosen or dropped files, and sorts them.

// Other files that recorders write. A list of video suffixes would miss DICOM files, which have none.
const NOT_VIDEO = /(^|\/)(\.|DICOMDIR$)|\.(jpe?g|png|bmp|tiff?|gif|heic|thm|lrv|xml|json|txt|csv|log|pdf|html?|ini|inf|db|bin|bdmv?|cl?pi|mpls?|ifo|bup|srt|wav|mp3|exe|dll|zip)$/i;
const compareNatural = new Intl.Collator("en", { numeric: true }).compare;
const withoutSuffix = (path) => path.replace(/\.[a-z]\w*$/i, "");

/** Compares files in natural order: part 2 before part 10, and "case.mp4" before "case (1).mp4". */
export const compareByPath = (a, b) => compareNatural(withoutSuffix(a.path), withoutSuffix(b.path));

export const mayBeVideo = (path) => !NOT_VIDEO.test(path);

/** Returns the files that may be videos. Keeps a lone file, for the server to judge, and empty files, which may be lost parts. */
export function filterVideos(files) {
  return files.length === 1 ? files : files.filter(({ path }) => mayBeVideo(path));
}

export function filesFromInput(input) {
  return [...input.files].map((file) => ({ file, path: file.webkitRelativePath || file.name }));
}

export async function filesFromDrop({ items }) {
  const files = [...items].filter(({ kind }) => kind === "file");
  const found = files.map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()]; // both are unavailable after the event
    return entry?.isDirectory ? listFiles(entry) : [{ file, path: file.name }];
  });
  return (await Promise.all(found)).flat();
}

async function listFiles(entry) {
  if (entry.isFile) return [{ file: await new Promise((...callbacks) => entry.file(...callbacks)), path: entry.fullPath.slice(1) }];
  const reader = entry.createReader();
  const found = [];
  for (let batch; (batch = await new Promise((...callbacks) => reader.readEntries(...callbacks))).length; ) {
    found.push(...(await Promise.all(batch.map(listFiles))).flat());
  }
  return found;
}
