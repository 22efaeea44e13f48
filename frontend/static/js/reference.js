// Shows the API's schema with Swagger UI, whose script is loaded before this one.

import { requestHeaders } from "./api.js";

const domNode = document.querySelector("#reference");
const renderNothing = () => null;
const sitePlugin = ({ React }) => ({
  components: {
    InfoContainer: renderNothing, // the page has its own heading
    AuthorizeBtnContainer: renderNothing, // the session is used instead of a token
    authorizeOperationBtn: renderNothing,
    DeepLink: ({ text }) => React.createElement("span", null, text), // a link inside a button is inaccessible
    TextArea: (props) => React.createElement("textarea", { ...props, "aria-label": "Request body" }),
  },
});

const dark = matchMedia("(prefers-color-scheme: dark)");
dark.onchange = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.onchange();

SwaggerUIBundle({
  domNode,
  url: domNode.dataset.schema,
  validatorUrl: null, // the default sends the schema to swagger.io
  docExpansion: "none",
  defaultModelsExpandDepth: -1,
  deepLinking: true,
  syntaxHighlight: false,
  plugins: [sitePlugin],
  requestInterceptor: (request) => ({ ...request, headers: { ...request.headers, ...requestHeaders() } }),
  showMutatedRequest: false,
});
