import { queryOptions, useQuery } from "@tanstack/react-query";
import { Puzzle } from "lucide-react";
import { api, type Schemas, unwrap } from "@/api/client";
import { plural } from "@/lib/format";
import { Card } from "@/ui/Card";
import { Ago, Chips } from "@/ui/Data";
import { Notice } from "@/ui/Notice";
import { Page } from "@/ui/Page";
import { Empty, Loaded } from "@/ui/States";
import { EnvironmentCheck } from "./EnvironmentCheck";
import "./plugins.css";

type Plugin = Schemas["WorkerPlugin"];

/** A package may bring hundreds of environments. */
const MAX_CHECKED_AT_ONCE = 12;

/** A save sends no event, so this one is polled. */
const pluginsQuery = queryOptions({
  queryKey: ["plugins"],
  queryFn: async () => (await unwrap(api.GET("/api/v1/plugins"))).items,
  refetchInterval: 2000,
});

function PluginCard({ plugin, all }: { plugin: Plugin; all: readonly Plugin[] }) {
  const others = plugin.registers.filter((name) => !name.startsWith("env:"));
  const newerWith = (id: string) =>
    all.find((each) => each.saved_at > plugin.saved_at && each.registers.includes(`env:${id}`));
  const hint = (
    <>
      Saved <Ago time={plugin.saved_at} /> · on {plural(plugin.workers.length, "worker")}
    </>
  );
  return (
    <Card title={plugin.name} hint={hint}>
      <p className="plugin-text mono muted small">{plugin.location}</p>
      {plugin.error && (
        <Notice tone="bad" title="It does not load">
          <p className="plugin-text">{plugin.error}</p>
          <p>New experiments that need it are refused. Those that were submitted earlier go on.</p>
        </Notice>
      )}
      {others.length > 0 && (
        <div className="row">
          <Chips items={others.map((name) => name.replace(":", " "))} />
        </div>
      )}
      {plugin.registers.length === 0 && <p className="muted">It registers nothing.</p>}
      {plugin.environments.map((environment) => {
        const newer = newerWith(environment.id);
        if (!plugin.error && !newer) {
          return (
            <EnvironmentCheck
              key={environment.id}
              environment={environment}
              digest={plugin.digest}
              atOnce={plugin.environments.length <= MAX_CHECKED_AT_ONCE}
            />
          );
        }
        return (
          <div key={environment.id} className="plugin-environment row">
            <h3>{environment.id}</h3>
            {newer && (
              <span className="muted">New experiments get the later version in {newer.location}.</span>
            )}
          </div>
        );
      })}
    </Card>
  );
}

export function PluginsPage() {
  return (
    <Page
      title="Plugins"
      below="Your own code on the workers. Each environment is tried with a random policy."
    >
      <Loaded query={useQuery(pluginsQuery)}>
        {(plugins) =>
          plugins.length === 0 ? (
            <Empty icon={Puzzle} title="No running worker has a plugin">
              Start with <code>rldeck up --plugin my_env.py</code> to train on an environment of your own.
            </Empty>
          ) : (
            plugins.map((plugin) => (
              <PluginCard key={`${plugin.location} ${plugin.workers[0]}`} plugin={plugin} all={plugins} />
            ))
          )
        }
      </Loaded>
    </Page>
  );
}
