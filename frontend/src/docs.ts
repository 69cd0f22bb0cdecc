import { SITE_ROOT } from "@/lib/site";
import "swagger-ui-dist/swagger-ui.css";
import SwaggerUI from "swagger-ui-dist/swagger-ui-bundle.js";
import { API_ROOT } from "./api/client";
import { logInFromAddress } from "./api/session";

const url = `${API_ROOT}/openapi.json`;

await logInFromAddress();
if ((await fetch(url)).status === 401) location.replace(`${SITE_ROOT}/?next=docs`);
// Swagger UI would otherwise send the document's address to an online validator.
else SwaggerUI({ url, dom_id: "#docs", deepLinking: true, validatorUrl: null });
