#include "compiler/wgsl/limits.hpp"
#include "compiler/wgsl/syntax/parser.hpp"

namespace lanewise::compiler::wgsl {

void Parser::parse_module() {
  while (directive()) expect(";");
  while (peek().kind != TokenKind::End) {
    if (accept(";")) continue;
    if (module_.declarations.size() == kMaxDeclarations) {
      source_.fail(peek().at, "too many declarations; the limit is {}", kMaxDeclarations);
    }
    Decl* decl = global_declaration();
    decl->global = true;
    module_.declarations.push_back(decl);
  }
}

bool Parser::directive() {
  if (!sees("enable") && !sees("requires") && !sees("diagnostic")) return false;
  Attribute& directive = module_.directives.emplace_back(Attribute{.at = peek().at, .name = take().text});
  if (directive.name == "diagnostic") {
    attribute_words(directive);
    return true;
  }
  do {
    directive.words.push_back(word());
  } while (accept(",") && !sees(";"));
  return true;
}

Attributes Parser::attributes() {
  Attributes list;
  while (sees("@")) {
    if (list.size() == kMaxAttributes) source_.fail(peek().at, "too many attributes; the limit is {}", kMaxAttributes);
    Attribute& attribute = list.emplace_back(Attribute{.at = take().at, .name = word()});
    if (attribute.name == "builtin" || attribute.name == "interpolate" || attribute.name == "diagnostic") {
      attribute_words(attribute);
    } else if (sees("(")) {
      attribute.arguments = arguments();
      if (attribute.arguments.empty()) source_.fail(attribute.at, "an attribute's parentheses cannot be empty");
    }
  }
  return list;
}

void Parser::attribute_words(Attribute& attribute) {
  expect("(");
  comma_list(")", [&] {
    const llvm::StringRef first = word();
    attribute.words.push_back(accept(".") ? module_.keep(first.str() + "." + word().str()) : first);
  });
}

Decl* Parser::global_declaration() {
  Attributes list = attributes();
  if (sees("enable") || sees("requires") || sees("diagnostic")) {
    source_.fail(peek().at, "'{}' must come before every declaration", peek().text);
  }
  if (sees("let")) source_.fail(peek().at, "'let' is for use inside functions; write 'const' here");

  Decl* decl = nullptr;
  if (accept("fn")) {
    decl = function();
  } else if (accept("struct")) {
    decl = structure();
  } else {
    if (accept("alias")) {
      decl = named(DeclKind::Alias);
      expect("=");
      decl->type_expr = type_name();
    } else {
      decl = accept("override") ? initialized(named(DeclKind::Override)) : value_declaration();
    }
    if (decl == nullptr) expected("a declaration");
    expect(";");
  }
  decl->attributes = std::move(list);
  return decl;
}

Decl* Parser::named(DeclKind kind) {
  Decl* decl = module_.decl(kind, peek().at);
  decl->name = identifier();
  return decl;
}

Decl* Parser::typed_member(DeclKind kind) {
  Attributes list = attributes();
  Decl* decl = named(kind);
  decl->attributes = std::move(list);
  expect(":");
  decl->type_expr = type_name();
  return decl;
}

Decl* Parser::value_declaration() {
  if (sees("const_assert")) {
    Decl* decl = module_.decl(DeclKind::Assert, take().at);
    decl->initializer = expression();
    return decl;
  }
  if (accept("var")) {
    const auto templates = template_list();
    Decl* decl = named(DeclKind::Var);
    decl->templates = templates;
    return initialized(decl);
  }
  if (accept("let")) return initialized(named(DeclKind::Let));
  return accept("const") ? initialized(named(DeclKind::Const)) : nullptr;
}

Decl* Parser::initialized(Decl* decl) {
  if (accept(":")) decl->type_expr = type_name();
  if (accept("=")) {
    decl->initializer = expression();
  } else if (decl->kind == DeclKind::Let || decl->kind == DeclKind::Const) {
    expected("'=' and a value");
  } else if (decl->type_expr == nullptr) {
    expected("':' and a type, or '=' and a value");
  }
  return decl;
}

Decl* Parser::structure() {
  Decl* decl = named(DeclKind::Struct);
  expect("{");
  comma_list("}", [&] { decl->members.push_back(typed_member(DeclKind::Member)); });
  if (decl->members.empty()) source_.fail(decl->at, "a structure needs at least one member");
  return decl;
}

Decl* Parser::function() {
  Decl* decl = named(DeclKind::Function);
  expect("(");
  comma_list(")", [&] { decl->members.push_back(typed_member(DeclKind::Parameter)); });
  if (decl->members.size() > kMaxParameters) {
    source_.fail(decl->at, "too many parameters; the limit is {}", kMaxParameters);
  }
  if (accept("->")) {
    decl->result = module_.decl(DeclKind::Member, peek().at);
    decl->result->attributes = attributes();
    decl->result->type_expr = type_name();
  }
  decl->body = block();
  return decl;
}

}  // namespace lanewise::compiler::wgsl
