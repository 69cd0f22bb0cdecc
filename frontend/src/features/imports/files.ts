export interface PickedFile {
  /** With the folders above it, from the one that was dropped or chosen. */
  path: string;
  file: File;
}

export function chosenFiles(list: FileList | null): PickedFile[] {
  return [...(list ?? [])].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
}

async function filesUnder(entry: FileSystemEntry): Promise<PickedFile[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) =>
      (entry as FileSystemFileEntry).file(resolve, reject),
    );
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const children: FileSystemEntry[] = [];
  // A folder is read in batches of about a hundred, until one is empty.
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) =>
      reader.readEntries(resolve, reject),
    );
    if (batch.length === 0) return (await Promise.all(children.map(filesUnder))).flat();
    children.push(...batch);
  }
}

/** Must be called during the drop event, after which the browser empties `transfer`. */
export async function droppedFiles(transfer: DataTransfer): Promise<PickedFile[]> {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (entries.length === 0) return chosenFiles(transfer.files);
  return (await Promise.all(entries.map(filesUnder))).flat();
}

const NEVER_READ = /(^|\/)\.git\/|replay_buffer[^/]*\.pkl$|\.(pt|pth|ckpt|h5|wandb|mp4|webm|gif|png|jpe?g)$/i;

/** Leaves out the bulk of a training folder that no reader wants, unless there is nothing else to explain. */
export function worthSending(files: readonly PickedFile[]): readonly PickedFile[] {
  const wanted = files.filter(({ path }) => !NEVER_READ.test(path));
  return wanted.length > 0 ? wanted : files;
}
