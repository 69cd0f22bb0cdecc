import { useMutation, useQuery } from "@tanstack/react-query";
import { BookOpen, Folder, Keyboard, KeyRound, LogOut, Monitor, Moon, Settings2, Sun } from "lucide-react";
import { Link, useLocation, useNavigate, useSearchParams } from "react-router";
import { projectsQuery } from "@/api/experiments";
import { logOut, sessionQuery } from "@/api/session";
import { formatCount } from "@/lib/format";
import { SITE_ROOT } from "@/lib/site";
import { chooseTheme, useThemeChoice } from "@/lib/theme";
import { IconButton } from "@/ui/Button";
import { Menu, MenuItem } from "@/ui/Menu";
import { ConnectionLight } from "./Connection";
import { navigation } from "./features";
import { shortcutsShown } from "./Shortcuts";

const THEMES = {
  system: { icon: Monitor, label: "As the system" },
  light: { icon: Sun, label: "Light" },
  dark: { icon: Moon, label: "Dark" },
} as const;

function Projects() {
  const { pathname } = useLocation();
  const [params] = useSearchParams();
  const projects = useQuery(projectsQuery).data ?? [];
  if (projects.length === 0) return null;
  return (
    <nav className="sidebar-projects" aria-label="Projects">
      <p className="muted small">Projects</p>
      {projects.map(({ name, count }) => (
        <Link
          key={name}
          to={`/?${new URLSearchParams({ project: name })}`}
          aria-current={pathname === "/" && params.get("project") === name}
          title={name}
        >
          <Folder />
          <span className="truncate">{name}</span>
          <span className="push small number">{formatCount(count)}</span>
        </Link>
      ))}
    </nav>
  );
}

export function Sidebar() {
  const { pathname } = useLocation();
  const theme = useThemeChoice();
  const navigate = useNavigate();
  const session = useQuery(sessionQuery).data;
  const leave = useMutation({ mutationFn: logOut });
  const current =
    pathname === "/tokens" ? undefined : navigation.findLast(({ to }) => pathname.startsWith(to));
  return (
    <header className="sidebar">
      <Link to="/" className="brand">
        <img src={`${SITE_ROOT}/favicon.svg`} alt="" width={22} height={22} />
        rldeck
        {session?.read_only && <span className="chip">read-only</span>}
      </Link>
      <nav className="sidebar-pages" aria-label="Pages">
        {navigation.map(({ to, label, icon: Icon }) => (
          <Link key={to} to={to} aria-current={to === current?.to}>
            <Icon />
            {label}
          </Link>
        ))}
      </nav>
      <Projects />
      <div className="sidebar-footer">
        <ConnectionLight />
        <Menu trigger={<IconButton label="Theme" icon={THEMES[theme].icon} />}>
          {(["system", "light", "dark"] as const).map((choice) => (
            <MenuItem key={choice} icon={THEMES[choice].icon} onSelect={() => chooseTheme(choice)}>
              {THEMES[choice].label}
            </MenuItem>
          ))}
        </Menu>
        <Menu trigger={<IconButton label="Help and login" icon={Settings2} />}>
          <MenuItem icon={BookOpen} onSelect={() => window.open(`${SITE_ROOT}/docs`)}>
            API reference
          </MenuItem>
          <MenuItem icon={Keyboard} onSelect={() => shortcutsShown.set(true)}>
            Keyboard shortcuts
          </MenuItem>
          {session?.name === "owner" && (
            <MenuItem icon={KeyRound} onSelect={() => navigate("/tokens")}>
              Access tokens
            </MenuItem>
          )}
          <MenuItem icon={LogOut} onSelect={leave.mutate}>
            Log out{session && session.name !== "owner" && ` ${session.name}`}
          </MenuItem>
        </Menu>
      </div>
    </header>
  );
}
