import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  // Relative to `<base>`, so that one build works under any path prefix.
  base: "./",
  plugins: [react()],
  resolve: { tsconfigPaths: true },
  build: {
    // The Content-Security-Policy allows no fonts from data: addresses.
    assetsInlineLimit: 0,
    // Plotly and Swagger UI are each one large file, loaded only by the pages that need them.
    chunkSizeWarningLimit: 1800,
    reportCompressedSize: false,
    rolldownOptions: { input: ["index.html", "docs.html"] },
  },
  server: { proxy: { "/api/": { target: "http://127.0.0.1:8000" } } },
});
