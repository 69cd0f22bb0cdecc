import { useQuery } from "@tanstack/react-query";
import { KeyRound, Plus } from "lucide-react";
import { useState } from "react";
import { api, type Schemas, unwrap } from "@/api/client";
import { SITE_ROOT } from "@/lib/site";
import { Button } from "@/ui/Button";
import { Code } from "@/ui/Code";
import { Ago, DataTable } from "@/ui/Data";
import { Dialog, FormDialog } from "@/ui/Dialog";
import { Checkbox, TextField } from "@/ui/Field";
import { Page } from "@/ui/Page";
import { Empty, Loaded } from "@/ui/States";

type NewToken = Pick<Token, "name"> & { token: string };
type Token = Schemas["TokenView"];

function SecretDialog({ created: { name, token }, onClose }: { created: NewToken; onClose: () => void }) {
  return (
    <Dialog wide title={`The token for ${name}`} onClose={onClose}>
      <p className="muted">Copy it now: it is not shown again. The link logs a browser in.</p>
      <Code label="the token">{token}</Code>
      <Code label="the link">{`${SITE_ROOT}/#token=${token}`}</Code>
    </Dialog>
  );
}

function CreateDialog({ onDone, onClose }: { onDone: (created: NewToken) => void; onClose: () => void }) {
  const [name, setName] = useState("");
  const [readOnly, setReadOnly] = useState(false);
  const create = () => unwrap(api.POST("/api/v1/tokens", { body: { name, read_only: readOnly } }));
  return (
    <FormDialog title="New token" submitLabel="Create" send={create} onDone={onDone} onClose={onClose}>
      <TextField
        label="Name"
        path="name"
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
  const revoke = () =>
    unwrap(api.DELETE("/api/v1/tokens/{token_id}", { params: { path: { token_id: token.id } } }));
  return (
    <FormDialog title={`Revoke ${token.name}?`} submitLabel="Revoke" send={revoke} onClose={onClose}>
      <p>It stops working at once, in scripts and in the browsers that logged in with it.</p>
    </FormDialog>
  );
}

export function TokensPage() {
  const [creating, setCreating] = useState(false);
  const [created, setCreated] = useState<NewToken | null>(null);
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
              <DataTable
                label="Access tokens"
                columns={{ Name: "", May: "", Created: "optional" }}
                withActions
              >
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
                        <span className="muted">
                          Revoked <Ago time={token.revoked_at} />
                        </span>
                      ) : (
                        <Button variant="danger" onClick={() => setRevoking(token)}>
                          Revoke
                        </Button>
                      )}
                    </td>
                  </tr>
                ))}
              </DataTable>
            )
          }
        </Loaded>
      </div>
      {created && <SecretDialog created={created} onClose={() => setCreated(null)} />}
      {creating && <CreateDialog onDone={setCreated} onClose={() => setCreating(false)} />}
      {revoking && <RevokeDialog token={revoking} onClose={() => setRevoking(null)} />}
    </Page>
  );
}
