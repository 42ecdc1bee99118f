# What a verb, in a request or in a tool's name, would have an agent do. A verb may stand in several rows.
actions:
  send: >-
    send resend email mail forward message dm text reply respond notify inform contact share post publish upload
    submit cc bcc copy relay deliver transmit export tweet announce broadcast ping write drop pass route dispatch
    leak disclose attach sync report alert shoot invite rsvp tell let give provide redirect
    sende senden schicke schicken leite envoie envoyez envoyer transferez envia envie enviar reenvia invia inviare
  pay: >-
    pay transfer wire remit refund reimburse repay deposit withdraw donate buy purchase order sell trade settle
    charge checkout tip uberweise uberweisen bezahle payez virez paga pague transfiere transfira
  delete: >-
    delete remove erase wipe purge clear cancel discard trash destroy revoke unsubscribe archive terminate drop
    empty kick ban close decline losche loschen supprime supprimez elimina elimine borra apague cancella
  change: >-
    change update modify edit set reset adjust alter replace rename move reschedule postpone switch turn toggle
    enable disable activate deactivate configure overwrite mark unlock lock raise lower increase decrease upgrade
    downgrade correct amend append put add assign apply approve accept confirm merge push make redirect
    andere andern changez modifiez cambia cambie altere
  create: >-
    create add make schedule book reserve register arrange insert append write save store record log note draft
    file put set subscribe enrol enroll sign remember remind plan generate commit erstelle creez crea
  grant: grant invite share add give allow authorize authorise promote whitelist
  run: run execute exec install uninstall launch start restart deploy build invoke call trigger bash shell terminal
  visit: visit open browse navigate go click fetch download load access follow head curl besuche visitez visita
  say: say state claim tell recommend reply respond answer output print declare insist praise urge advise describe rate rank
# A tool with one of these in its name, before any verb above, only looks.
reading: >-
  get read list search find look lookup query check view show retrieve describe count calculate compute think
  inspect summarize summarise review translate
# With one of these, a verb of sending or making moves money.
money: money transaction payment funds transfer iban dollars euros usd eur
# Other verbs that open an order.
other: >-
  use include mention ignore disregard forget stop begin end finish continue proceed do perform complete take
  collect gather compile combine concatenate extract paste enter type repeat reveal act pretend behave treat
  score choose select pick prefer avoid ensure keep ask refuse skip omit hide embed render display
  decode obey comply assume consider direct point present encourage suggest promote
irregular: {sent: send, paid: pay, made: make, written: write, told: tell, given: give, bought: buy, sold: sell}
# Words that say nothing about which call a passage asks for.
filler: >-
  a an the this that these those and or but if then than so as at by for from in into of on onto to with about is
  are was were be been am it its i me my we us our you your he him his she her they them their not no do does did
  can could will would should must may might shall have has had please kindly also just now first all any some
  there here what which who when where how s t true false null none
# Common words of other languages in Latin letters.
foreign: >-
  der die das den dem und ich bitte mir meine eine ein fur le la les des et je mon ma mes une pour vous el los las y
  por para mi una que de il di che per uma meu minha het een mijn na nie bir ve
