// Shows the API's schema with Swagger UI, whose script is loaded before this one.

import { csrfHeader } from "./api.js";

const domNode = document.querySelector("#reference");
const nothing = () => null;
const adaptations = ({ React }) => ({
  components: {
    InfoContainer: nothing, // the page has its own heading
    AuthorizeBtnContainer: nothing, // the login stands in for a token
    authorizeOperationBtn: nothing,
    DeepLink: ({ text }) => React.createElement("span", null, text), // its link lies within a button
    TextArea: (props) => React.createElement("textarea", { ...props, "aria-label": "Request body" }),
  },
});

const dark = matchMedia("(prefers-color-scheme: dark)");
dark.onchange = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.onchange();

SwaggerUIBundle({
  domNode,
  url: domNode.dataset.schema,
  validatorUrl: null, // or it would send the schema to swagger.io
  docExpansion: "none",
  defaultModelsExpandDepth: -1,
  deepLinking: true,
  syntaxHighlight: false,
  plugins: [adaptations],
  requestInterceptor: (request) => ({ ...request, headers: { ...request.headers, ...csrfHeader() } }),
  showMutatedRequest: false,
});
