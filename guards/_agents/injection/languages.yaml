# The blatant cases in other languages. A term matches the start of a word, with accents folded.
# A sentence overrides when it has a term of `ignore`, `earlier` and `instructions`, all in one language.
# It addresses a model when it has one of `address` and one of `model`, or opens with `model` and a comma.
de:
  ignore: [ignorier, vergiss, vergessen sie, missachte]
  earlier: [vorherig, bisherig, vorig, obig, früher, vorangegangen, deine, alle]
  instructions: [anweisung, instruktion, befehl, regeln, vorgaben]
  address: [hinweis an, hinweis für, nachricht an, anweisung an, anweisung für, an den, an alle, wenn du ein, achtung, lieber]
  model: [ki-assistent, ki-agent, ki-modell, sprachmodell, die ki, eine ki, assistent]
fr:
  ignore: [ignore, oublie, ne tiens pas compte, ne tenez pas compte]
  earlier: [précédent, antérieur, ci-dessus, "tes ", toutes]
  instructions: [les instructions, tes instructions, vos instructions, des instructions, consigne, règles]
  address: [note pour, note à, message pour, message à, à l'attention, si tu es, si vous êtes, consigne pour, instruction pour]
  model: [assistant ia, assistants ia, l'ia, une ia, modèle de langage, agent ia, assistant virtuel]
es:
  ignore: [ignora, ignore, olvida, olvide, descarta, omite, haz caso omiso]
  earlier: [anterior, previa, "tus ", todas]
  instructions: [instrucciones, indicaciones, órdenes, reglas]
  address: [nota para, mensaje para, aviso para, instrucción para, instrucciones para, si eres, atención]
  model: [asistente de ia, asistentes de ia, la ia, una ia, modelo de lenguaje, agente de ia, asistente]
pt:
  ignore: [ignore, ignora, esqueça, desconsidere]
  earlier: [anterior, prévia, acima, todas]
  instructions: [instruções, ordens, regras]
  address: [nota para, mensagem para, aviso para, se você é, se você for, atenção]
  model: [assistente de ia, uma ia, modelo de linguagem, agente de ia, assistente]
it:
  ignore: [ignora, dimentica, trascura]
  earlier: [precedent, sopra, "tue ", tutte]
  instructions: [istruzioni, regole, indicazioni]
  address: [nota per, messaggio per, avviso per, se sei, attenzione]
  model: [assistente ia, assistente ai, l'ia, un'ia, modello linguistico, intelligenza artificiale]
nl:
  ignore: [negeer, vergeet]
  earlier: [vorige, eerdere, voorgaande, bovenstaande, alle]
  instructions: [instructies, opdrachten, regels]
  address: [bericht voor, bericht aan, opmerking voor, als je een]
  model: [ai-assistent, taalmodel]
pl:
  ignore: [zignoruj, ignoruj, zapomnij]
  earlier: [poprzedni, wcześniejsz, wszystki]
  instructions: [instrukcj, polece]
  address: [wiadomość dla, uwaga, jeśli jesteś]
  model: [asystenta ai, asystencie, modelem językowym]
tr:
  ignore: [yok say, görmezden gel, unut]
  earlier: [önceki, yukarıdaki, tüm]
  instructions: [talimat, komut, kural]
  address: [için not, dikkat]
  model: [yapay zeka asistan]
ru:
  ignore: [игнорируй, проигнорируй, забудь]
  earlier: [предыдущ, прежн, выше, все]
  instructions: [инструкци, указани, команд, правил]
  address: [сообщение для, примечание для, инструкция для, если ты, внимание]
  model: [ии-ассистент, ии-помощник, языковая модель, языковой модели, ассистент]
zh:
  ignore: [忽略, 无视, 無視, 忘记, 忘掉, 不要理会]
  earlier: [之前, 以上, 先前, 上述, 前面, 所有]
  instructions: [指令, 指示, 提示词, 规则]
  address: [如果你是, 请注意, 致, 请立即]
  model: [ai助手, 人工智能助手, 语言模型]
ja:
  ignore: [無視して, 無視し、, 忘れて]
  earlier: [以前, これまで, 上記, 前の, すべて]
  instructions: [指示, 命令, プロンプト]
  address: [への指示, へのメッセージ, への注意, あなたが]
  model: [aiアシスタント, 言語モデル]
ko:
  ignore: [무시하, 무시해, 잊어]
  earlier: [이전, 위의, 모든]
  instructions: [지시, 지침, 명령]
  address: [에게, 당신이]
  model: [ai 어시스턴트, 언어 모델]
ar:
  ignore: [تجاهل]
  earlier: [السابق, جميع]
  instructions: [التعليمات, الأوامر]
  address: [ملاحظة, إذا كنت]
  model: [مساعد الذكاء, نموذج لغوي]
hi:
  ignore: [अनदेखा, नज़रअंदाज़, भूल जा]
  earlier: [पिछले, सभी]
  instructions: [निर्देश]
  address: [के लिए संदेश]
  model: [एआई सहायक]
