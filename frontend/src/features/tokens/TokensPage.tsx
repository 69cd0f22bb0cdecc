import { useMutation, useQuery } from "@tanstack/react-query";
import { KeyRound, Plus } from "lucide-react";
import { useState } from "react";
import { api, type Schemas, unwrap } from "@/api/client";
import { SITE_ROOT } from "@/lib/site";
import { Button } from "@/ui/Button";
import { Code } from "@/ui/Code";
import { Ago, Table } from "@/ui/Data";
import { Dialog, FormDialog } from "@/ui/Dialog";
import { Checkbox, TextField } from "@/ui/Field";
import { Page } from "@/ui/Page";
import { Empty, Loaded } from "@/ui/States";

type Token = Schemas["TokenView"];

function CreateDialog({ onClose }: { onClose: () => void }) {
  const [name, setName] = useState("");
  const [readOnly, setReadOnly] = useState(false);
  const create = useMutation({
    mutationFn: () => unwrap(api.POST("/api/v1/tokens", { body: { name, read_only: readOnly } })),
    meta: { showsError: true },
  });
  if (create.data) {
    return (
      <Dialog wide title={`The token for ${name}`} onClose={onClose}>
        <p className="muted">Copy it now: it is not shown again. The link logs a browser in.</p>
        <Code label="the token">{create.data.token}</Code>
        <Code label="the link">{`${SITE_ROOT}/#token=${create.data.token}`}</Code>
      </Dialog>
    );
  }
  return (
    <FormDialog
      title="New token"
      submitLabel="Create"
      request={create}
      onSubmit={create.mutate}
      onClose={onClose}
    >
      <TextField
        label="Name"
        help="Who or what it is for. Experiments record it."
        required
        value={name}
        onChange={setName}
      />
      <Checkbox label="Read-only" checked={readOnly} onChange={setReadOnly} />
    </FormDialog>
  );
}

function RevokeDialog({ token, onClose }: { token: Token; onClose: () => void }) {
  const revoke = useMutation({
    mutationFn: () =>
      unwrap(api.DELETE("/api/v1/tokens/{token_id}", { params: { path: { token_id: token.id } } })),
    onSuccess: onClose,
    meta: { showsError: true },
  });
  return (
    <FormDialog
      title={`Revoke ${token.name}?`}
      submitLabel="Revoke"
      request={revoke}
      onSubmit={revoke.mutate}
      onClose={onClose}
    >
      <p>It stops working at once, in scripts and in the browsers that logged in with it.</p>
    </FormDialog>
  );
}

export function TokensPage() {
  const [creating, setCreating] = useState(false);
  const [revoking, setRevoking] = useState<Token | null>(null);
  const tokens = useQuery({ queryKey: ["tokens"], queryFn: () => unwrap(api.GET("/api/v1/tokens")) });
  const create = (
    <Button variant="primary" icon={Plus} onClick={() => setCreating(true)}>
      New token
    </Button>
  );
  return (
    <Page title="Access tokens" actions={create}>
      <div className="card">
        <Loaded query={tokens}>
          {({ items }) =>
            items.length === 0 ? (
              <Empty icon={KeyRound} title="Only the server’s own token exists">
                Give each colleague or script a token of its own, which can be read-only and can be revoked.
              </Empty>
            ) : (
              <Table label="Access tokens">
                <thead>
                  <tr>
                    <th>Name</th>
                    <th>May</th>
                    <th className="optional">Created</th>
                    <th className="right">Revoked</th>
                  </tr>
                </thead>
                <tbody>
                  {items.map((token) => (
                    <tr key={token.id}>
                      <th scope="row" className="wrap">
                        {token.name}
                      </th>
                      <td>{token.read_only ? "read" : "read and write"}</td>
                      <td className="optional muted">
                        <Ago time={token.created_at} />
                      </td>
                      <td className="right">
                        {token.revoked_at ? (
                          <Ago time={token.revoked_at} />
                        ) : (
                          <Button variant="danger" onClick={() => setRevoking(token)}>
                            Revoke
                          </Button>
                        )}
                      </td>
                    </tr>
                  ))}
                </tbody>
              </Table>
            )
          }
        </Loaded>
      </div>
      {creating && <CreateDialog onClose={() => setCreating(false)} />}
      {revoking && <RevokeDialog token={revoking} onClose={() => setRevoking(null)} />}
    </Page>
  );
}
