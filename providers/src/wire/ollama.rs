//! Ollama's own chat API.

use structured_core::provider::{Format, Profile, ProviderError, Request, ToolSupport};
use structured_core::{Dialect, Message, Mode};

use super::adapter::{Adapter, Framing};
use super::conversation::{Conversation, Media, Step, base64, offered_tools};
use super::json::{Json, object};
use super::reply_builder::ReplyBuilder;
use super::response_json::ResponseJson;
use super::service::{Auth, Hosting, Service, Target};
use super::tool_call::ToolCall;
use super::usage::usage;

pub(super) const SERVICE: Service = Service {
    name: "ollama",
    hosting: Hosting::SelfHosted {
        port: 11434,
        command: "ollama serve",
        context_setting: "`num_ctx` in the `options` body field or the server's OLLAMA_CONTEXT_LENGTH",
    },
    url_variable: "OLLAMA_HOST",
    version_path: "/api",
    key_variables: &["OLLAMA_API_KEY"],
    auth: Auth::Bearer,
    adapter: Ollama::for_model,
};

struct Ollama {
    model: String,
}

impl Ollama {
    fn for_model(target: &Target, profile: &mut Profile) -> Box<dyn Adapter> {
        // Cloud models have no structured output, and no model can be made to call a tool.
        let is_cloud = target.model.ends_with("-cloud") || target.model.ends_with(":cloud");
        profile.has_logprobs = !is_cloud;
        profile.modes = if is_cloud {
            vec![Mode::Prompt, Mode::Tool]
        } else {
            vec![Mode::Native, Mode::Json, Mode::Prompt, Mode::Tool]
        };
        profile.dialect = Dialect::LLAMA_CPP;
        profile.tools = ToolSupport::Separate;
        Box::new(Self { model: target.model.into() })
    }
}

impl Adapter for Ollama {
    fn endpoint(&self, _stream: bool) -> String {
        "/chat".into()
    }

    fn framing(&self) -> Framing {
        Framing::Lines
    }

    fn request<'a>(&'a self, request: &'a Request, stream: bool) -> Result<Json<'a>, ProviderError> {
        let conversation = Conversation::of(request, Media::Images)?;
        let message = |message: &'a Message| {
            let images = message.attachments.iter().map(base64).collect::<Json>().unless_empty();
            Some(object! { "role": message.role.as_str(), "content": &message.content, "images": images })
        };
        let tools = offered_tools(request).map(|tool| {
            let function = object! { "name": tool.name, "description": tool.description, "parameters": tool.schema };
            object! { "type": "function", "function": function }
        });

        let Format { mode, schema, .. } = &request.format;
        let options = object! { "num_predict": request.max_output_tokens, "temperature": request.temperature };
        Ok(object! {
            "model": &self.model,
            "messages": Json::List(conversation.write(message, step)),
            "format": match mode {
                Mode::Native => Json::from(&**schema),
                Mode::Json => "json".into(),
                _ => Json::Absent,
            },
            "tools": tools.collect::<Json>().unless_empty(),
            "options": options.unless_empty(),
            "logprobs": request.logprobs.then_some(true),
            // By default Ollama drops part of a prompt that exceeds the context, before or during the reply.
            "truncate": false,
            "shift": false,
            "stream": stream,
        })
    }

    fn read_reply(&self, response: &ResponseJson, _json: &str, builder: &mut ReplyBuilder) {
        let message = &response["message"];
        builder.is_recognised |= message.is_present() || response["done"].is_present();
        builder.set_id_and_model(&ResponseJson::Absent, &response["model"]);
        builder.add_content(&message["content"]);
        builder.logprobs.read(&response["logprobs"]);
        builder.reasoning.push_str(message["thinking"].text());
        builder.note_reasoning(&message["thinking"]);
        for call in message["tool_calls"].items() {
            builder.add_call(ToolCall::complete(
                &ResponseJson::Absent,
                &call["function"]["name"],
                &call["function"]["arguments"],
            ));
        }
        builder.error = response["error"].value();
        builder.usage = usage(response["prompt_eval_count"].count(), response["eval_count"].count(), None, None);
        // If Ollama's model process crashes, the response is valid JSON but has `done: false`.
        builder.is_closed = response["done"].is_true();
        if builder.is_closed || !response["done"].is_present() {
            builder.set_stop_reason(&response["done_reason"]);
        }
    }
}

/// The model's turn, then an answer to each of its calls.
fn step(step: Step<'_>) -> impl Iterator<Item = Json<'_>> {
    let results = step
        .results(|call, result| object! { "role": "tool", "tool_name": call.name.clone(), "content": result.content });
    let calls = step.turn.calls.into_iter().map(|call| {
        object! { "function": object! { "arguments": call.arguments_value(), "name": call.name } }
    });
    let turn = object! {
        "role": "assistant",
        "content": step.turn.text,
        "thinking": Json::from(step.turn.reasoning).unless_empty(),
        "tool_calls": calls.collect::<Json>(),
    };
    std::iter::once(turn).chain(results)
}
