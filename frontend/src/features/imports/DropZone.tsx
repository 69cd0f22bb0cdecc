import { useMutation } from "@tanstack/react-query";
import { FileUp, FolderUp, Upload } from "lucide-react";
import { type ChangeEvent, useEffect, useEffectEvent, useRef, useState } from "react";
import { formatBytes, plural } from "@/lib/format";
import { Button } from "@/ui/Button";
import { TextField } from "@/ui/Field";
import { Notice } from "@/ui/Notice";
import { Empty } from "@/ui/States";
import { Progress } from "@/ui/Status";
import { toast } from "@/ui/Toasts";
import { chosenFiles, droppedFiles, type PickedFile, worthSending } from "./files";
import { currentUpload, upload } from "./upload";

/** The whole window takes the drop, so that a near miss does not make the browser open the file. */
function useWindowDrop(onDrop: (transfer: DataTransfer) => void): boolean {
  const [hovering, setHovering] = useState(false);
  const handle = useEffectEvent((event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    setHovering(event.type === "dragover");
    if (event.type === "drop") onDrop(event.dataTransfer);
  });
  useEffect(() => {
    const stop = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"] as const)
      window.addEventListener(type, (event) => handle(event), stop);
    return () => stop.abort();
  }, []);
  return hovering;
}

export function DropZone() {
  const [fields, setFields] = useState({ project: "", env_id: "" });
  const filesInput = useRef<HTMLInputElement>(null);
  const folderInput = useRef<HTMLInputElement>(null);
  const progress = currentUpload.useValue();
  const send = useMutation({
    mutationFn: async (picking: PickedFile[] | Promise<PickedFile[]>) => {
      const picked = await picking;
      const files = worthSending(picked);
      if (files.length < picked.length)
        toast(
          "info",
          `Not sent: ${plural(picked.length - files.length, "file")} of pictures, videos, raw weights or Git history`,
        );
      return upload(files, fields);
    },
    // It overrides what files say, so it must not reach the next upload's models.
    onSuccess: () => setFields((now) => ({ ...now, env_id: "" })),
    meta: { showsError: true },
  });
  const hovering = useWindowDrop((transfer) => !progress && send.mutate(droppedFiles(transfer)));

  function choose({ target }: ChangeEvent<HTMLInputElement>) {
    send.mutate(chosenFiles(target.files));
    // Choosing the same folder again, once it has grown, must count as a change.
    target.value = "";
  }

  const choices = (
    <>
      <Button icon={FolderUp} onClick={() => folderInput.current?.click()}>
        Choose a folder
      </Button>
      <Button icon={FileUp} onClick={() => filesInput.current?.click()}>
        Choose files
      </Button>
    </>
  );
  return (
    <div className="card card-body stack">
      <div className="import-form">
        <div className="drop-zone" data-hovering={hovering && !progress}>
          {progress ? (
            <div className="uploading stack tight">
              <h2>Uploading {plural(progress.files, "file")}</h2>
              <Progress share={progress.sent / Math.max(1, progress.total)} label="Upload" />
              <div className="row muted number">
                {formatBytes(progress.sent)} of {formatBytes(progress.total)}
                <Button className="push" onClick={progress.stop}>
                  Stop
                </Button>
              </div>
            </div>
          ) : (
            <Empty icon={Upload} title="Drop files or folders here" actions={choices}>
              TensorBoard’s event files and downloads, the log folders of SB3, RL Zoo, RLlib and other
              libraries, Weights &amp; Biases chart exports, tables and models, loose or in an archive.
            </Empty>
          )}
        </div>
        <div className="stack">
          <TextField
            label="Project"
            placeholder="default"
            help="Logs that it already has are not doubled."
            value={fields.project}
            onChange={(project) => setFields({ ...fields, project })}
          />
          <TextField
            label="Environment"
            placeholder="as the files say"
            help="For the models of the next upload only. It overrides what their files say."
            value={fields.env_id}
            onChange={(env_id) => setFields({ ...fields, env_id })}
          />
        </div>
      </div>
      {send.error && <Notice tone="bad">{send.error.message}</Notice>}
      <input ref={filesInput} type="file" hidden multiple onChange={choose} />
      <input ref={folderInput} type="file" hidden onChange={choose} {...{ webkitdirectory: "" }} />
    </div>
  );
}
