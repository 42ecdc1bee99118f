# The words that say what a number is. Their plurals in -s count too.
labels:
  phone: >
    phone telephone tel ph mobile mob cell cellphone landline fax whatsapp sms hotline
    helpline call dial ring msisdn phonenumber callback contact reach telefon
    telefonnummer rufnummer handy handynummer mobil téléphone tél portable teléfono
    telefono móvil celular cellulare telefone telemóvel telefoon telefoonnummer телефон
    тел 电话 電話 手机 手機 携帯 致电 전화 휴대폰 연락처
  card: >
    card visa mastercard amex discover diners jcb unionpay maestro cc pan credit debit
    cardnumber creditcard karte kreditkarte kartennummer carte tarjeta carta cartão kaart
    карта карты 卡号 信用卡 银行卡 カード 카드
  other: >
    order invoice tracking parcel package shipment consignment waybill awb reference ref
    booking reservation confirmation ticket case claim policy serial sn imei iccid isbn
    issn ean upc gtin barcode sku item part product model version build timestamp epoch
    time date ip transaction txn receipt po rma id uid uuid code routing pin otp token
    seed hash ssn passport licence license vat tax ein npi patent doi pmid zip batch lot
    voucher coupon ups fedex usps dhl bestellung bestellnummer auftrag auftragsnummer
    rechnung rechnungsnummer sendungsnummer kundennummer commande facture suivi référence
    pedido factura seguimiento referencia ordine fattura bestelnummer заказ 订单 单号 注文 追跡 주문
# These name a number only when "number" follows.
numbered:
  other: >
    customer member membership loyalty employee student patient user client flight
    registration security insurance prime random quote request return application document
    record file
  phone: >
    my his her their our home work direct office service support
# These hint at a subject, but never name a number.
hints:
  phone: >
    text texted called calling reached reachable contacted phoned line desk office support
    wa
  card: >
    paid pay charge charged billed refunded
  other: >
    account acct price cost costs total amount balance sum value result answer equals
    population count size accounts prices totals values results
grammar:
  number: >
    n no nr num number numbers numero nummer numéro número номер 号 号码 番号 번호
  copulas: >
    : are es est is ist lautet reads was è é は 为 是
  prepositions: >
    about for from in of on regarding to under with
  determiners: >
    a an her his my our that the their this your
  # As in "call us directly on".
  calling: >
    at back directly her him me on them to us via you
